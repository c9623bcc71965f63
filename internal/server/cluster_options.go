package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/halitedb/halite/colstore/cluster/etcd"
	"github.com/halitedb/halite/internal/tlsfiles"
)

// Cluster makes the server a node of a cluster, and its data directory a cache. The
// zero value is a server on its own.
type Cluster struct {
	Etcd      []string // each HOST:PORT or a URL
	Storage   string   // s3://BUCKET/PREFIX
	Advertise string   // HOST or HOST:PORT; what it lacks is the main port's
	CacheSize int64    // bytes

	EtcdTLS                tlsfiles.Files
	EtcdUser, EtcdPassword string
}

func (c *Cluster) isOn() bool { return c.Storage != "" }

// complete checks all that can be known before anything is opened or bound.
func (c *Cluster) complete(listen string) error {
	c.Storage, c.Advertise = strings.TrimSpace(c.Storage), strings.TrimSpace(c.Advertise)
	c.Etcd = strings.Fields(strings.Join(c.Etcd, " "))
	switch {
	case c.isOn() && len(c.Etcd) == 0:
		return errors.New("--storage needs --etcd, even for one node")
	case !c.isOn() && len(c.Etcd) > 0:
		return errors.New("--etcd needs --storage s3://BUCKET/PREFIX")
	case !c.isOn() && (c.Advertise != "" || c.CacheSize != 0 || c.EtcdTLS != tlsfiles.Files{} || c.EtcdUser != ""):
		return errors.New("--advertise, --cache-size and the --etcd- flags are for a cluster, which needs --etcd and --storage")
	case !c.isOn():
		return nil
	case (c.EtcdUser == "") != (c.EtcdPassword == ""):
		return errors.New("--etcd-user goes with a password, in --etcd-password-file or HALITE_ETCD_PASSWORD")
	}
	etcdIsLocal := true
	for _, endpoint := range c.Etcd {
		host, err := c.etcdHost(endpoint)
		if err != nil {
			return err
		}
		etcdIsLocal = etcdIsLocal && namesLoopback(host)
	}

	if c.Advertise != "" {
		return checkAdvertised(c.Advertise)
	}
	switch host, _, err := net.SplitHostPort(listen); {
	case err != nil: // binding it will say so
	case namesAnyAddress(host):
		return fmt.Errorf("--listen %s does not tell other nodes where to reach this one; name its address with --advertise", listen)
	case namesLoopback(host) && !etcdIsLocal:
		return fmt.Errorf("nodes on other machines cannot reach %s; choose another address with --listen, "+
			"or give --advertise %s if all nodes are on this machine", listen, host)
	}
	return nil
}

func (c *Cluster) etcdHost(endpoint string) (string, error) {
	text := endpoint
	if !strings.Contains(text, "://") {
		text = "//" + text
	}
	u, err := url.Parse(text)
	switch {
	case err != nil || u.User != nil: // the text is not repeated, since it may hold a password
		return "", errors.New("--etcd must list HOST:PORT or URLs, with no user in them")
	case !slices.Contains([]string{"", "http", "https"}, u.Scheme) || u.Hostname() == "" || u.Port() == "":
		return "", fmt.Errorf("--etcd: %q is not a HOST:PORT such as 10.0.0.5:2379, nor an http:// or https:// URL with a port", endpoint)
	case u.Scheme == "http" && c.EtcdTLS != tlsfiles.Files{}:
		return "", fmt.Errorf("TLS is asked for, but --etcd has %s", endpoint)
	}
	return u.Hostname(), nil
}

func checkAdvertised(address string) error {
	host, port := splitAdvertised(address)
	if n, err := strconv.ParseUint(cmp.Or(port, "1"), 10, 16); err != nil || n == 0 || strings.ContainsAny(host, "/ ") {
		return fmt.Errorf("--advertise: %q is not a HOST or HOST:PORT", address)
	}
	if namesAnyAddress(host) {
		return fmt.Errorf("--advertise: other nodes cannot reach this one at %q; give its own name or IP address", address)
	}
	return nil
}

func splitAdvertised(address string) (host, port string) {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		return strings.Trim(address, "[]"), ""
	}
	return host, port
}

// advertised returns the address for other nodes, given the one that is bound.
func (c *Cluster) advertised(bound string) string {
	host, port := splitAdvertised(c.Advertise)
	boundHost, boundPort := splitAdvertised(bound)
	return net.JoinHostPort(cmp.Or(host, boundHost), cmp.Or(port, boundPort))
}

func namesLoopback(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

func namesAnyAddress(host string) bool {
	ip, _ := netip.ParseAddr(host)
	return host == "" || ip.IsUnspecified()
}

func (c *Cluster) dialEtcd(ctx context.Context) (_ *etcd.Coordinator, err error) {
	options := etcd.Options{Endpoints: c.Etcd, User: c.EtcdUser, Password: c.EtcdPassword}
	if c.EtcdTLS != (tlsfiles.Files{}) {
		if options.TLS, err = c.EtcdTLS.Client(); err != nil {
			return nil, fmt.Errorf("TLS for etcd: %w", err)
		}
	}
	return etcd.Dial(ctx, options)
}
