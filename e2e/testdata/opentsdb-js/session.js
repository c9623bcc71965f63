// Writes and reads through the npm package opentsdb, and prints the answers as
// one JSON object. Usage: node session.js PORT
'use strict';
const { once } = require('node:events');
const { promisify } = require('node:util');
const opentsdb = require('opentsdb');

const port = Number(process.argv[2]);
const start = 1700000040000;

async function write() {
  const socket = opentsdb.socket().host('127.0.0.1').port(port);
  socket.connect();
  await once(socket, 'connect');
  for (const [host, values] of Object.entries({ a: [10, 40, 100], b: [0.5, 15.5, 30.5] })) {
    values.forEach((value, i) => {
      const datum = opentsdb.datum().metric('js.requests').timestamp(start + i * 30000).value(value).tags('host', host);
      socket.write(`put ${datum}\n`);
    });
  }
  socket.end();
  await once(socket, 'close');
}

async function read() {
  const client = opentsdb.client().host('127.0.0.1').port(port).start(start).end(start + 60000);
  const call = (method) => promisify(client[method]).call(client);
  const sum = () => opentsdb.mquery().metric('js.requests').aggregator('sum');
  const points = async (query) => {
    client.queries(query);
    return (await call('get')).map((result) => result.dps);
  };
  return {
    sum: await points(sum()),
    byHost: await points(sum().tags('host', '*').downsample('1m-max')),
    rate: await points(sum().rate(true)),
    metrics: (await call('metrics')).filter((name) => name.startsWith('js.')),
    aggregators: (await call('aggregators')).length,
    version: (await call('version')).version,
    mode: (await call('config'))['tsd.mode'],
  };
}

write().then(read).then((answers) => console.log(JSON.stringify(answers)));
