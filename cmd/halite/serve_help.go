package main

func (*serveCommand) Help() string {
	return `One port takes Prometheus's and OpenTSDB's protocols, and serves the web UI. To listen beyond loopback, first add a user with "halite user add".

Examples:

	halite serve
	halite serve --data /var/lib/halite --memory 4GiB --retention 90d
	halite serve --listen :4242 --tls-cert server.pem --tls-key server.key
	halite serve --listen 10.0.0.1:4242 --etcd etcd1:2379 --storage s3://halite/prod`
}
