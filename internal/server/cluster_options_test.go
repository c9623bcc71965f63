package server

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/colstore/cluster/etcd/etcdtest"
	"github.com/halitedb/halite/internal/tlsfiles"
	"github.com/halitedb/halite/internal/tlsfiles/tlstest"
)

// Nothing here is bound or dialled.
func TestClusterFlags(t *testing.T) {
	const bucket, loopback, outer = "s3://b/p", "127.0.0.1:4242", "192.0.2.1:4242"
	near, far := []string{"localhost:2379", " http://[::1]:2379"}, []string{"https://etcd.example:2379"}
	refused := func(cause, listen string, c Cluster) {
		t.Helper()
		require.ErrorContains(t, c.complete(listen), cause)
	}
	refused("--storage needs --etcd", loopback, Cluster{Storage: bucket, Etcd: []string{" "}})
	refused("--etcd needs --storage", loopback, Cluster{Etcd: near})
	refused("are for a cluster", loopback, Cluster{Advertise: outer})
	refused("are for a cluster", loopback, Cluster{CacheSize: 1})
	refused("HALITE_ETCD_PASSWORD", loopback, Cluster{Storage: bucket, Etcd: near, EtcdUser: "u"})
	refused(`"etcd1" is not a HOST:PORT`, loopback, Cluster{Storage: bucket, Etcd: []string{"etcd1"}})
	refused("no user in them", loopback, Cluster{Storage: bucket, Etcd: []string{"https://u:secret@etcd1:2379"}})
	refused("TLS is asked for", loopback, Cluster{Storage: bucket, Etcd: near, EtcdTLS: tlsfiles.Files{CA: "ca"}})
	refused("other machines cannot reach", loopback, Cluster{Storage: bucket, Etcd: far})
	for _, everywhere := range []string{":4242", "0.0.0.0:4242", "[::]:4242"} {
		refused("name its address with --advertise", everywhere, Cluster{Storage: bucket, Etcd: near})
		refused("give its own name", outer, Cluster{Storage: bucket, Etcd: near, Advertise: everywhere})
	}
	for _, address := range []string{"db1:0", "db1:http", "db1:70000", "http://db1", "http://db1:4242"} {
		refused("is not a HOST or HOST:PORT", outer, Cluster{Storage: bucket, Etcd: near, Advertise: address})
	}

	advertises := func(want, listen, advertise string, etcd []string) {
		t.Helper()
		c := Cluster{Storage: bucket, Etcd: etcd, Advertise: advertise}
		require.NoError(t, c.complete(listen))
		require.Equal(t, want, c.advertised(listen))
	}
	advertises(loopback, loopback, "", near)
	advertises(loopback, loopback, "127.0.0.1", far)
	advertises(outer, outer, "", far)
	advertises("db1:4242", "[::]:4242", " db1 ", far)
	advertises("db1:80", "[::]:4242", "db1:80", far)
	advertises("[2001:db8::1]:4242", "[::]:4242", "2001:db8::1", far)
}

func TestEtcdInTLS(t *testing.T) {
	authority := tlstest.NewAuthority(t)
	own := authority.Issue("etcd")
	server := etcdtest.Start(t, "--cert-file", own.Cert, "--key-file", own.Key, "--trusted-ca-file", own.CA, "--client-cert-auth")
	c := Cluster{Etcd: []string{server.Address}, EtcdTLS: authority.Issue("halite")}
	coordinator, err := c.dialEtcd(t.Context())
	require.NoError(t, err)
	defer coordinator.Close()
	require.NoError(t, second(coordinator.Grant(t.Context(), time.Minute)))

	c.EtcdTLS.CA = tlstest.NewAuthority(t).File
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	require.ErrorContains(t, second(c.dialEtcd(ctx)), "cannot reach etcd")
}
