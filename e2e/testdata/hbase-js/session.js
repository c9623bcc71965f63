// Drives the REST gateway through the npm package hbase, and prints the answers
// as one JSON object. Usage: node session.js PORT
'use strict';
const { promisify } = require('node:util');
const hbase = require('hbase');

const client = hbase({ host: '127.0.0.1', port: Number(process.argv[2]) });
const call = (object, method, ...args) => promisify(object[method]).apply(object, args);
const show = (cells) => cells.map((c) => `${c.key ?? ''}/${c.column}=${c.$}`).join(' ');
const statusOf = (promise) => promise.then(() => 200, (error) => error.code);

async function main() {
  const table = client.table('people');
  const get = async (key, ...args) => show(await call(table.row(key), 'get', ...args));
  const scan = async (options) => show(await call(table, 'scan', options));
  const out = {};

  out.versionFields = Object.keys(await call(client, 'version')).sort();
  out.clusterVersion = typeof (await call(client, 'version_cluster'));
  out.liveNodes = (await call(client, 'status_cluster')).LiveNodes.length;

  await call(table, 'create', { IS_META: false, IS_ROOT: false, ColumnSchema: [{ name: 'personal data', VERSIONS: 3 }] });
  await call(table, 'update', { ColumnSchema: [{ name: 'w', IN_MEMORY: true }] });
  out.families = (await call(table, 'schema')).ColumnSchema.map((f) => [f.name, f.VERSIONS, f.IN_MEMORY]);
  out.listed = (await call(client, 'tables')).some((t) => t.name === 'people');
  out.regions = (await call(table, 'regions')).Region.length;

  const city = 'personal data:city';
  await call(table.row('a/1,é'), 'put', [city, city, 'w:role'], ['Oslo', 'Bern', 'cook'], [10, 20, 30]);
  await call(table.row(null), 'put', [
    { key: 'b1', column: city, timestamp: 40, $: 'Lima' },
    { key: 'b2', column: 'w:role', $: 'pilot' },
  ]);
  out.row = await get('a/1,é');
  out.versions = await get('a/1,é', city, { v: 3 });
  out.times = await get('a/1,é', city, { start: 5, end: 20 });
  out.glob = await get('b*');

  out.scan = await scan({ batch: 2 });
  out.range = await scan({ startRow: 'b', endRow: 'b2', column: city, maxVersions: 1 });
  out.filtered = await scan({
    filter: {
      type: 'FilterList',
      op: 'MUST_PASS_ALL',
      filters: [
        { type: 'RowFilter', op: 'EQUAL', comparator: { type: 'RegexStringComparator', value: '^b\\d$' } },
        { type: 'ValueFilter', op: 'NOT_EQUAL', comparator: { type: 'BinaryComparator', value: 'pilot' } },
        { type: 'PageFilter', value: 2 },
      ],
    },
  });

  await call(table.row('a/1,é'), 'delete', city);
  await call(table.row('b1'), 'delete');
  out.afterDeletes = await scan({});
  out.rowExists = [await call(table.row('b1'), 'exists'), await call(table.row('b2'), 'exists', 'w:role')];
  out.dropSamples = await statusOf(call(client.table('tsdb'), 'delete'));
  await call(table, 'delete');
  out.tableExists = await call(table, 'exists');
  console.log(JSON.stringify(out));
}

main().catch((error) => {
  console.error(error);
  process.exit(1);
});
