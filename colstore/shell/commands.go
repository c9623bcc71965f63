package shell

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/halitedb/halite/colstore/access"
	"github.com/halitedb/halite/colstore/service"
)

type handler func(*Shell, context.Context, *request) error

type command struct {
	name string
	// params are NAME for a string, [NAME] for an optional one, and last NAME...
	// for any values, which the handler checks. A bare ... is for what it refuses.
	params string
	run    handler
	// help is a summary, and then any details.
	help string
}

type group struct {
	name     string
	commands []command
}

// groups is a function since help, which it lists, reads it.
func groups() []group {
	return []group{
		{"general", []command{
			{"status", "[DETAIL]", (*Shell).status, "Show the server's load in regions. With 'simple' or 'detailed', also each family's size."},
			{"version", "", (*Shell).version, "Show the shell's version."},
			{"help", "[TOPIC]", (*Shell).help, "Explain a command or a group of them."},
			{"exit", "", func(*Shell, context.Context, *request) error { return errExit }, "Leave the shell."},
		}},
		{"ddl", []command{
			{"create", "TABLE FAMILY...", (*Shell).create, `Create a table.
  create 't', 'f1', {NAME => 'f2', VERSIONS => 3}, SPLITS => ['g', 'p']
  create 'ns:t', 'f', {NUMREGIONS => 4, SPLITALGO => 'HexStringSplit'}
Families take VERSIONS, MIN_VERSIONS, TTL (seconds), COMPRESSION, BLOOMFILTER, BLOCKSIZE,
IN_MEMORY, BLOCKCACHE and METADATA. Tables take READONLY, MAX_FILESIZE, SPLIT_ENABLED,
MERGE_ENABLED, SPLIT_PREFIX, METADATA, and SPLITS, SPLITS_FILE or NUMREGIONS.`},
			{"alter", "TABLE CHANGE...", (*Shell).alter, `Change a table, which may stay enabled. Attributes are those of create.
  alter 't', 'f3', {NAME => 'f1', VERSIONS => 5}
  alter 't', 'delete' => 'f2'
  alter 't', READONLY => true
  alter 't', METHOD => 'table_att_unset', NAME => 'READONLY'`},
			{"alter_status", "TABLE", (*Shell).alterStatus, "Say how many regions have the newest schema: always all."},
			{"list", "[REGEX]", (*Shell).list, "List the tables, or those whose whole name matches."},
			{"describe", "TABLE", (*Shell).describe, "Show a table's attributes and families."},
			{"exists", "TABLE", (*Shell).exists, "Say whether a table exists."},
			{"is_enabled", "TABLE", hasState(true), "Say whether a table is enabled."},
			{"is_disabled", "TABLE", hasState(false), "Say whether a table is disabled."},
			{"disable", "TABLE", act(service.Disable), "Stop a table's reads and writes."},
			{"enable", "TABLE", (*Shell).enable, "Undo disable."},
			{"drop", "TABLE", act(service.Drop), "Delete a disabled table."},
			{"disable_all", "REGEX", actOnAll(service.Disable, "Disable", "disabled"), "Disable the tables whose whole name matches, after asking."},
			{"enable_all", "REGEX", actOnAll(service.Enable, "Enable", "enabled"), "Enable the tables whose whole name matches, after asking."},
			{"drop_all", "REGEX", actOnAll(service.Drop, "Drop", "dropped"), "Drop the disabled tables whose whole name matches, after asking."},
			{"truncate", "TABLE", (*Shell).truncate, "Empty a table. It keeps its schema and regions."},
			{"get_table", "TABLE", (*Shell).getTable, `Put a table in a variable.
  t = get_table 'emp'
  t.scan LIMIT => 1`},
		}},
		{"dml", []command{
			{"put", "TABLE ROW COLUMN VALUE [TIMESTAMP] OPTIONS...", (*Shell).put, `Write a cell.
  put 't', 'r', 'f:q', 'value'
  put 't', "\x00\xFF", 'f:q', 'value', 1700000000000
  put 't', 'r', 'f:q', 'value', {VISIBILITY => '(hr|audit)&!intern'}`},
			{"get", "TABLE ROW OPTIONS...", (*Shell).get, `Show a row.
  get 't', 'r', 'f1:q', 'f2:count:toLong'
  get 't', 'r', {COLUMN => 'f:q', VERSIONS => 3, TIMERANGE => [0, 1700000000000]}
Options: COLUMNS, TIMESTAMP, TIMERANGE, VERSIONS, FILTER, MAXLENGTH, FORMATTER, CACHE_BLOCKS,
AUTHORIZATIONS.`},
			{"scan", "TABLE OPTIONS...", (*Shell).scan, `Show rows. Ctrl-C stops it.
  scan 't', {STARTROW => 'a', STOPROW => 'n', COLUMNS => ['f'], LIMIT => 10}
  scan 't', FILTER => "ValueFilter(=, 'substring:delhi')", FORMATTER => 'toString'
Options: those of get, and STARTROW, STOPROW, ROWPREFIXFILTER, LIMIT, REVERSED, ALL_METRICS.`},
			{"count", "TABLE OPTIONS...", (*Shell).count, `Count rows.
  count 't', INTERVAL => 100000, FILTER => "PrefixFilter('a')"
Options: INTERVAL, and those with which scan chooses rows.`},
			{"delete", "TABLE ROW COLUMN [TIMESTAMP] OPTIONS...", (*Shell).deleteVersion, `Delete one version: the newest, or the one at the timestamp.
  delete 't', 'r', 'f:q'
  delete 't', 'r', 'f', 1700000000000
A labelled cell goes only by a delete with the same {VISIBILITY => ...}.`},
			{"deleteall", "TABLE ROW...", (*Shell).deleteAll, `Delete all versions of a row, family or column, up to now or to a timestamp.
  deleteall 't', 'r'
  deleteall 't', 'r', 'f:q', 1700000000000
  deleteall 't', {ROWPREFIXFILTER => 'tmp'}
A labelled cell goes only by a delete with the same {VISIBILITY => ...}.`},
			{"incr", "TABLE ROW COLUMN [AMOUNT] OPTIONS...", (*Shell).increment, "Add to a counter; 1 by default."},
			{"get_counter", "TABLE ROW COLUMN", (*Shell).getCounter, "Show a counter."},
			{"append", "TABLE ROW COLUMN VALUE OPTIONS...", (*Shell).appendValue, "Add to the end of a value."},
		}},
		{"tools", []command{
			{"flush", "TABLE_OR_REGION [FAMILY]", maintain(service.Flush), "Write the memstores to files."},
			{"major_compact", "TABLE_OR_REGION [FAMILY]", maintain(service.Compact), "Merge the whole table's files, and wait for that."},
			{"split", "TABLE_OR_REGION [KEY]", (*Shell).split, "Split at a key, or each region in the middle."},
			{"merge_region", "REGION...", (*Shell).merge, `Join neighbouring regions, named as list_regions shows them.
  merge_region 'ENCODED_NAME', 'ENCODED_NAME'`},
			{"list_regions", "TABLE", (*Shell).listRegions, "Show a table's regions, their sizes and their load."},
			{"get_splits", "TABLE", (*Shell).getSplits, "Show the keys at which a table is split."},
			{"list_sizes", "[TABLE]", (*Shell).listSizes, "Show the size of each family of one table, or of all."},
		}},
		{"snapshots", []command{
			{"snapshot", "TABLE SNAPSHOT OPTIONS...", (*Shell).snapshot, "Keep a table as it is now, without copying it."},
			{"list_snapshots", "[REGEX]", (*Shell).listSnapshots, "List the snapshots."},
			{"clone_snapshot", "SNAPSHOT TABLE", (*Shell).cloneSnapshot, "Make a new table from a snapshot."},
			{"restore_snapshot", "SNAPSHOT", (*Shell).restoreSnapshot, "Put a snapshot back in its table, which must be disabled."},
			{"delete_snapshot", "SNAPSHOT", named("SNAPSHOT", service.Service.DeleteSnapshot), "Delete a snapshot."},
		}},
		{"namespace", []command{
			{"create_namespace", "NAMESPACE", named("NAMESPACE", service.Service.CreateNamespace), "Create a namespace."},
			{"drop_namespace", "NAMESPACE", named("NAMESPACE", service.Service.DropNamespace), "Delete a namespace that has no tables."},
			{"describe_namespace", "NAMESPACE", (*Shell).describeNamespace, "Show a namespace."},
			{"list_namespace", "[REGEX]", (*Shell).listNamespaces, "List the namespaces."},
			{"list_namespace_tables", "NAMESPACE", (*Shell).listNamespaceTables, "List the tables of a namespace."},
		}},
		{"security", []command{
			{"grant", "GRANTEE RIGHTS [SCOPE] [FAMILY] ...", controlled((*Shell).grant), `Set the rights of a user or @group on everything, an @namespace, a table or a family.
  grant 'ann', 'RW', 't'
  grant '@analysts', 'R', 't', 'f'
  grant 'bob', 'RWCA', '@ns'
Rights are R (read), W (write), C (create) and A (admin); none implies another.
Those on the table 'tsdb' are the rights on metrics.`},
			{"revoke", "GRANTEE [SCOPE] [FAMILY] ...", controlled((*Shell).revoke), "Undo the grant on exactly that scope."},
			{"user_permission", "[REGEX]", controlled((*Shell).userPermission), "List the grants, or those on the tables or @namespaces that match."},
			{"whoami", "", controlled((*Shell).whoAmI), "Show who the server takes you for."},
		}},
		{"visibility", []command{
			{"add_labels", "LABELS...", controlled((*Shell).addLabels), `Define visibility labels.
  add_labels ['hr', 'audit']
  put 't', 'r', 'f:q', 'value', {VISIBILITY => 'hr|audit'}`},
			{"list_labels", "[REGEX]", controlled((*Shell).listLabels), "List the labels that are defined."},
			{"set_auths", "GRANTEE LABELS...", changeAuths(access.Control.SetAuths), "Give labels to a user or @group."},
			{"get_auths", "GRANTEE", controlled((*Shell).getAuths), "List the labels given to a user or @group."},
			{"clear_auths", "GRANTEE LABELS...", changeAuths(access.Control.ClearAuths), "Take labels from a user or @group."},
		}},
	}
}

var aliases = map[string]string{
	"desc": "describe", "quit": "exit", "table_help": "help",
	"truncate_preserve": "truncate", "compact": "major_compact", "alter_async": "alter",
}

// absent lists HBase's commands for what Halite lacks.
var absent = []struct{ why, names string }{
	{"is not in Halite, whose clusters place their regions themselves",
		"move assign unassign close_region balancer balance_switch balancer_enabled"},
	{"is not in Halite, which has no replication between clusters", "add_peer remove_peer list_peers enable_peer disable_peer"},
	{"is not in Halite; see halite cluster status", "list_deadservers zk_dump"},
	{"is not in Halite; send the server SIGTERM", "shutdown"},
	{"is not in Halite, where regions split and merge by themselves, unless SPLIT_ENABLED or MERGE_ENABLED is false",
		"normalize normalizer_switch normalizer_enabled splitormerge_switch"},
	{"is not in Halite: put the cells again with the new VISIBILITY, and delete them with the old", "set_visibility"},
}

func findCommand(name string) (*command, error) {
	for _, g := range groups() {
		for _, c := range g.commands {
			if c.name == name || c.name == aliases[name] {
				return &c, nil
			}
		}
	}
	for _, a := range absent {
		if slices.Contains(strings.Fields(a.names), name) {
			return nil, fmt.Errorf("%s %s", name, a.why)
		}
	}
	return nil, fmt.Errorf("unknown command %s; help lists them all", name)
}

func (c *command) usage() string {
	return strings.TrimSpace(c.name + " " + strings.ReplaceAll(strings.TrimSuffix(c.params, " ..."), " ", ", "))
}

func (s *Shell) help(_ context.Context, r *request) error {
	topic, found := r.args["TOPIC"], false
	for _, g := range groups() {
		if topic == "" || topic == g.name {
			found = true
			s.say("%s", g.name)
			for _, c := range g.commands {
				summary, _, _ := strings.Cut(c.help, "\n")
				s.say("  %-22s %s", c.name, summary)
			}
		}
	}
	if found {
		s.say(`Quote names and values: get 't', 'r'. Bytes go in double quotes: "\x00". Try help 'scan'.`)
		return nil
	}
	c, err := findCommand(topic)
	if err == nil {
		fmt.Fprintf(s.out, "%s\n%s\n", c.usage(), c.help)
	}
	return err
}

func (s *Shell) version(context.Context, *request) error {
	s.say("%s", s.opts.Version)
	return nil
}
