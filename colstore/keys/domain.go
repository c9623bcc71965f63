package keys

import (
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/net/idna"

	"github.com/halitedb/halite/colstore"
)

var (
	// Real hosts have underscores and doubled hyphens, which idna.Lookup refuses.
	toASCII   = idna.New(idna.MapForLookup(), idna.StrictDomainName(false), idna.CheckHyphens(false)).ToASCII
	asciiHost = regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	// urlKey captures the host, the scheme, the port with its colon, and the rest.
	urlKey       = regexp.MustCompile(`(?s)^(\[[^\]]+\]|[^:]+):([a-z][a-z0-9+.-]*)(:\d+)?(/.*)$`)
	defaultPorts = map[string]string{"http": "80", "https": "443"}
)

// ReverseDomain turns "www.example.com" into "com.example.www" and back, so that a
// domain's hosts sort together. Every spelling of a name gives one result: lower
// case, in Punycode, with no final dot. An IP address keeps its order, and an IPv6
// one is put in brackets.
func ReverseDomain(host string) (string, error) {
	if ip, err := netip.ParseAddr(strings.Trim(host, "[]")); err == nil && ip.Is6() && ip.Zone() == "" {
		return "[" + ip.String() + "]", nil
	}
	name, err := toASCII(host)
	if err == nil && name != host {
		_, err = toASCII(name) // from bad UTF-8 it makes Punycode that it then refuses
	}
	if name = strings.TrimSuffix(name, "."); err != nil || !asciiHost.MatchString(name) {
		return "", invalid("%.64q is not a host name or an IP address", host)
	}
	if _, err := netip.ParseAddr(name); err == nil {
		return name, nil
	}
	labels := strings.Split(name, ".")
	slices.Reverse(labels)
	return strings.Join(labels, "."), nil
}

// EncodeURL returns the row key of an absolute URL:
// "https://www.example.com:8443/a?b" becomes "com.example.www:https:8443/a?b". A
// user name, password, fragment or default port is left out.
func EncodeURL(address string) ([]byte, error) {
	u, err := url.Parse(strings.TrimSpace(address))
	if err != nil || u.Scheme == "" || u.Host == "" {
		return nil, invalid("%.64q is not a URL with a scheme and a host", address)
	}
	key, err := ReverseDomain(u.Hostname())
	if err != nil {
		return nil, err
	}
	key += ":" + u.Scheme
	if port := u.Port(); port != "" && port != defaultPorts[u.Scheme] {
		key += ":" + port
	}
	return []byte(key + u.RequestURI()), nil
}

// DecodeURL returns the URL that [EncodeURL] made a key of.
func DecodeURL(key []byte) (string, error) {
	parts := urlKey.FindStringSubmatch(string(key))
	if parts == nil {
		return "", invalid("%.64q is not the key of a URL", key)
	}
	host, err := ReverseDomain(parts[1])
	if err != nil {
		return "", err
	}
	return parts[2] + "://" + host + parts[3] + parts[4], nil
}

// Site returns the ranges of the [EncodeURL] keys of a domain and its subdomains.
// Those of "example.com" do not hold "example-shop.com" or "examples.com".
func Site(domain string) ([]colstore.KeyRange, error) {
	reversed, err := ReverseDomain(domain)
	if err != nil {
		return nil, err
	}
	return []colstore.KeyRange{colstore.Prefix([]byte(reversed + ".")), colstore.Prefix([]byte(reversed + ":"))}, nil
}
