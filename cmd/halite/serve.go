package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/halitedb/halite/internal/auth"
	"github.com/halitedb/halite/internal/datadir"
	"github.com/halitedb/halite/internal/server"
	"github.com/halitedb/halite/internal/tlsfiles"
	"github.com/halitedb/halite/tsdb/retention"
)

type serveCommand struct {
	Data            string     `default:"./halite-data" placeholder:"DIR" help:"Directory of the database, made if missing (default: ${default})."`
	Listen          string     `default:"127.0.0.1:4242" placeholder:"ADDR" help:"Address for HTTP and telnet; port 0 picks a free one (default: ${default})."`
	REST            string     `name:"rest" placeholder:"ADDR" help:"Address for HBase's REST protocol, such as 127.0.0.1:8080 (default: off)."`
	Thrift          string     `placeholder:"ADDR" help:"Address for HBase's Thrift protocol, such as 127.0.0.1:9090 (default: off)."`
	Memory          byteSize   `placeholder:"SIZE" help:"Memory to stay within, such as 2GiB (default: 60% of the machine's or cgroup's)."`
	SaltBuckets     *int       `placeholder:"N" help:"Buckets that series are spread over, from 1 to 256; fixed when the database is made (default: 16)."`
	RegionSplitSize byteSize   `placeholder:"SIZE" help:"Size at which a region splits, such as 1MiB (default: 4GiB)."`
	MaxFuture       duration   `default:"48h" placeholder:"DURATION" help:"Refuse samples further ahead of the clock than this (default: ${default})."`
	QueryTimeout    duration   `default:"2m" placeholder:"DURATION" help:"Stop a query after this long (default: ${default})."`
	SelfScrape      duration   `placeholder:"DURATION" help:"Store the server's own metrics this often, such as 15s, for the built-in dashboard (default: off)."`
	AllowHost       []string   `placeholder:"NAME" help:"A DNS name of this server that browsers may use; may be repeated, and * allows any."`
	LogLevel        slog.Level `default:"info" placeholder:"LEVEL" help:"One of debug, info, warn and error (default: ${default})."`

	NoAuth      bool         `help:"Listen beyond loopback although there are no users, so that anyone may read and write everything."`
	TLSCert     string       `name:"tls-cert" placeholder:"FILE" help:"Serve every port in TLS with this certificate chain, which is read again when it changes."`
	TLSKey      string       `name:"tls-key" placeholder:"FILE" help:"The key of that certificate."`
	TLSClientCA string       `name:"tls-client-ca" placeholder:"FILE" help:"Take a client certificate from these authorities for the user in its common name."`
	Trust       []auth.Trust `placeholder:"RANGE=USER" help:"Take telnet and Thrift connections from these addresses for this user's, such as 10.0.0.0/8=collectors; may be repeated."`

	Limits  limitFlags   `embed:""`
	Cluster clusterFlags `embed:"" group:"A cluster"`

	KeyFile datadir.KeyFile `placeholder:"FILE" help:"Encrypt the database with these keys, from \"halite key add\" (default: no encryption)."`

	Retention        retention.Period `placeholder:"PERIOD" help:"Keep samples for this long, such as 90d or forever; stored in the database (default: as stored, at first forever)."`
	RetentionRule    []string         `sep:"none" placeholder:"SELECTOR=PERIOD" help:"A period for the matching series, such as '{env=\"dev\"}=7d'; may be repeated, and the longest that matches wins. Replaces the stored rules; none clears them."`
	ConfirmRetention bool             `help:"Go ahead with a change of retention that removes data."`
	AllowDelete      bool             `help:"Let clients delete samples."`

	HAReplicaLabel    string   `name:"ha-replica-label" placeholder:"NAME" help:"The label in which the Prometheus servers of an HA pair differ; only one of each pair is stored."`
	HAClusterLabel    string   `name:"ha-cluster-label" default:"cluster" placeholder:"NAME" help:"The label that names an HA pair (default: ${default})."`
	HAFailoverTimeout duration `name:"ha-failover-timeout" default:"30s" placeholder:"DURATION" help:"Turn to the other replica after this much silence (default: ${default})."`
}

func (*serveCommand) Help() string {
	return `One port takes Prometheus's and OpenTSDB's protocols, and serves the web UI. To listen beyond loopback, first add a user with "halite user add".

Examples:

	halite serve
	halite serve --data /var/lib/halite --memory 4GiB --retention 90d
	halite serve --listen :4242 --tls-cert server.pem --tls-key server.key
	halite serve --listen 10.0.0.1:4242 --etcd etcd1:2379 --storage s3://halite/prod`
}

func (c *serveCommand) Validate() error {
	if c.SaltBuckets != nil && *c.SaltBuckets < 1 {
		return fmt.Errorf("--salt-buckets is %d, but there must be from 1 to 256 salt buckets", *c.SaltBuckets)
	}
	return nil
}

func (c *serveCommand) Run(ctx context.Context) error {
	rules, err := parseRetentionRules(c.RetentionRule)
	if err != nil {
		return fmt.Errorf("--retention-rule: %w", err)
	}
	cluster, err := c.Cluster.cluster()
	if err != nil {
		return err
	}
	return server.Run(ctx, server.Options{
		DataDir:         c.Data,
		KeyFile:         c.KeyFile,
		Listen:          c.Listen,
		REST:            c.REST,
		Thrift:          c.Thrift,
		Memory:          int64(c.Memory),
		SaltBuckets:     *cmp.Or(c.SaltBuckets, new(0)),
		RegionSplitSize: int64(c.RegionSplitSize),
		MaxFuture:       time.Duration(c.MaxFuture),
		QueryTimeout:    time.Duration(c.QueryTimeout),
		SelfScrape:      time.Duration(c.SelfScrape),
		AllowedHosts:    c.AllowHost,
		Limits:          c.Limits.limits(),
		Cluster:         cluster,
		Logger:          slog.New(slog.NewTextHandler(os.Stderr, &slog.HandlerOptions{Level: c.LogLevel})),

		Retention:        retention.Change{Default: c.Retention, Rules: rules},
		ConfirmRetention: c.ConfirmRetention,
		AllowDelete:      c.AllowDelete,

		Security: server.Security{
			NoAuth: c.NoAuth, Trusted: c.Trust, TLS: tlsfiles.Files{Cert: c.TLSCert, Key: c.TLSKey, CA: c.TLSClientCA},
		},

		HAReplicaLabel:    c.HAReplicaLabel,
		HAClusterLabel:    c.HAClusterLabel,
		HAFailoverTimeout: time.Duration(c.HAFailoverTimeout),
	})
}

// noRules is the value of --retention-rule that clears the stored rules.
const noRules = "none"

// parseRetentionRules returns nil if the flag is absent, which keeps the stored rules.
func parseRetentionRules(values []string) ([]retention.Rule, error) {
	isNone := func(value string) bool { return strings.EqualFold(strings.TrimSpace(value), noRules) }
	if slices.ContainsFunc(values, isNone) {
		if len(values) > 1 {
			return nil, errors.New(noRules + " cannot be given along with rules")
		}
		return []retention.Rule{}, nil
	}
	var all []retention.Rule
	for _, value := range values {
		rules, err := retention.ParseRules(value)
		if err != nil {
			return nil, err
		}
		all = append(all, rules...)
	}
	return all, nil
}
