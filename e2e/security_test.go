package e2e_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/halitedb/halite/e2e/internal/harness"
	"github.com/halitedb/halite/internal/tlsfiles/tlstest"
)

const securedPrometheusConfig = `
global: {scrape_interval: 250ms}
scrape_configs:
  - job_name: halite
    scheme: https
    tls_config: {ca_file: %[2]q}
    authorization: {credentials: %[3]q}
    static_configs: [{targets: [%[1]q]}]
remote_write:
  - basic_auth: {username: prom, password: %[4]q}
    tls_config: {ca_file: %[2]q}
    write_relabel_configs: [{target_label: by, replacement: password}]
    <<: &common {url: "https://%[1]s/api/v1/write", queue_config: {batch_send_deadline: 100ms}}
  - authorization: {credentials: %[3]q}
    tls_config: {ca_file: %[2]q}
    write_relabel_configs: [{target_label: by, replacement: token}]
    <<: *common
  - tls_config: {ca_file: %[2]q, cert_file: %[5]q, key_file: %[6]q}
    write_relabel_configs: [{target_label: by, replacement: certificate}]
    <<: *common
`

func TestUsersAndTLS(t *testing.T) {
	t.Parallel()
	const password = "pässword: 1"
	scratch, authority := t.TempDir(), tlstest.NewAuthority(t)
	data, keys, tokenFile, passwordFile := filepath.Join(scratch, "data"), filepath.Join(scratch, "keys"), filepath.Join(scratch, "token"), filepath.Join(scratch, "password")
	require.NoError(t, os.WriteFile(passwordFile, []byte("\uFEFF"+password+"\r\n\r\n"), 0o600))

	sh := terminal{t: t}
	sh.ok("key", "add", keys)
	stopped := []string{"--data", data, "--key-file", keys}
	sh.fails("no such file", append([]string{"user", "list"}, stopped...)...)
	sh.fails("no store here", "user", "list", "--data", scratch)
	rootToken, said, status := sh.run("", append([]string{"user", "add", "root", "--token"}, stopped...)...)
	require.Zero(t, status, said)
	require.Contains(t, said, "root is the first user, and so an admin")
	require.NoError(t, os.WriteFile(tokenFile, []byte(rootToken), 0o600))

	own, proms := authority.Issue("server"), authority.Issue("prom")
	halite := harness.Serve(t, data, "--key-file", keys, "--log-level", "debug", "--trust", "127.0.0.1=prom",
		"--tls-cert", own.Cert, "--tls-key", own.Key, "--tls-client-ca", own.CA)
	sh.addr = halite.Address
	nobody := func(args ...string) []string { return append(args, "--ca-cert", authority.File) }
	root := func(args ...string) []string { return nobody(append(args, "--token-file", tokenFile)...) }
	prom := func(args ...string) []string {
		return nobody(append(args, "--user", "prom", "--password-file", passwordFile)...)
	}

	sh.fails("leave out --data", append([]string{"user", "list"}, stopped...)...)
	sh.fails("use https://", "query", "1")
	sh.fails("with --ca-cert", "query", "1", "--addr", "https://"+halite.Address)
	for _, command := range []string{"query 1", "export", "user list", "table count tsdb", "shell", "backup " + t.TempDir()} {
		sh.fails("Log in with --user", nobody(strings.Fields(command)...)...)
	}
	sh.fails("standard input is empty", root("user", "add", "prom")...)
	_, said, status = sh.run(password+"\n", root("user", "add", "prom", "--metrics", "write", "--group", "senders")...)
	require.Zero(t, status, said)
	sh.ok(prom("import", goldenExport)...)
	sh.fails("user prom lacks R", prom("query", "1")...)
	sh.fails("user prom lacks A", prom("user", "set", "prom", "--admin")...)
	sh.fails("no admin", root("user", "remove", "root")...)
	sh.ok(root("user", "set", "prom", "--metrics", "read,write")...)
	sh.ok(prom("table", "count", "tsdb")...)
	sh.ok(nobody("export", "--client-cert", proms.Cert, "--client-key", proms.Key)...)
	promToken := strings.TrimSpace(sh.ok(root("user", "token", "add", "prom", "eu")...))
	require.Regexp(t, `\nprom +no +read,write +senders +yes +eu\nroot +yes `, sh.ok(root("user", "list")...))
	require.Empty(t, halite.Telnet("put by.range 1700000000 1 k=v\n"))

	t.Run("real Prometheus", func(t *testing.T) {
		harness.StartPrometheus(t, fmt.Sprintf(securedPrometheusConfig, halite.Address, authority.File, promToken, password, proms.Cert, proms.Key))
		harness.Eventually(t, func() error {
			answer := terminal{t, halite.Address}.ok(root("query", `count(count by (by) (up{job="halite"} == 1)) == 3`, "--format", "json")...)
			if !strings.Contains(answer, `"3"`) {
				return fmt.Errorf("not all three ways have delivered: %s", answer)
			}
			return nil
		})
	})

	halite.Stop()
	for _, secret := range []string{password, promToken, strings.TrimSpace(rootToken)} {
		require.NotContains(t, halite.Output(), secret)
	}
	sh.ok(append([]string{"user", "token", "remove", "prom", "eu"}, stopped...)...)
	require.Regexp(t, `\nprom .* yes +-\n`, sh.ok(append([]string{"user", "list"}, stopped...)...))
}
