package main

import (
	"context"
	"fmt"
	"os"

	"github.com/halitedb/halite/internal/cli"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/server"
	"github.com/halitedb/halite/internal/tlsfiles"
)

// clusterFlags are the flags of serve that make the server a node of a cluster.
type clusterFlags struct {
	Etcd      []string    `placeholder:"HOST:PORT" help:"Join the cluster that meets at these members of etcd; needs --storage."`
	Storage   datadir.URL `placeholder:"URL" help:"Keep the database in s3://BUCKET/PREFIX, as the AWS_ variables say to reach it; --data is then a cache."`
	Advertise string      `placeholder:"ADDR" help:"HOST or HOST:PORT at which other nodes reach --listen (default: that address)."`
	CacheSize byteSize    `placeholder:"SIZE" help:"Disk that the cache in --data may take (default: 10GiB)."`

	EtcdCA           string `name:"etcd-ca" placeholder:"FILE" help:"Use TLS to etcd, and trust these authorities (default for https://: the system's)."`
	EtcdCert         string `placeholder:"FILE" help:"Use TLS to etcd, and show this certificate."`
	EtcdKey          string `placeholder:"FILE" help:"The key of that certificate."`
	EtcdUser         string `placeholder:"NAME" help:"Log in to etcd as this user, whose password is in --etcd-password-file or HALITE_ETCD_PASSWORD."`
	EtcdPasswordFile string `placeholder:"FILE" help:"The file that holds that password."`
}

func (f clusterFlags) cluster() (c server.Cluster, err error) {
	c = server.Cluster{
		Etcd: f.Etcd, Storage: string(f.Storage), Advertise: f.Advertise, CacheSize: int64(f.CacheSize),
		EtcdTLS:  tlsfiles.Files{Cert: f.EtcdCert, Key: f.EtcdKey, CA: f.EtcdCA},
		EtcdUser: f.EtcdUser, EtcdPassword: os.Getenv("HALITE_ETCD_PASSWORD"),
	}
	if f.EtcdPasswordFile != "" {
		if c.EtcdPassword, err = cli.ReadSecretFile(f.EtcdPasswordFile); err != nil {
			return c, fmt.Errorf("--etcd-password-file: %w", err)
		}
	}
	return c, nil
}

type clusterCommand struct {
	Status clusterStatusCommand `cmd:"" help:"Show the nodes of a cluster, their regions and their load."`
}

func (*clusterCommand) Help() string {
	return `Example:

	halite cluster status --addr db1:4242`
}

type clusterStatusCommand struct {
	Regions bool `help:"List every region too."`
	JSON    bool `name:"json" help:"Print all that the server says, as JSON."`
	serverFlags
}

func (*clusterStatusCommand) Help() string {
	return `Any node answers for the whole cluster.

Examples:

	halite cluster status --addr db1:4242
	halite cluster status --regions`
}

func (c *clusterStatusCommand) Run(ctx context.Context) error {
	return cli.ClusterStatus{Env: c.env(), Regions: c.Regions, JSON: c.JSON}.Run(ctx)
}
