package remote

import (
	"time"

	"github.com/halitedb/halite/httpkit"
)

// Limits that an embedded store does not have. Passing either of the first two is
// a colstore.ErrInvalid. Mutate and a bulk load divide their work among requests,
// so for them these bound a single mutation.
const (
	// MaxRequestSize bounds the encoded arguments of a call, in bytes.
	MaxRequestSize = httpkit.MaxBodySize
	// MaxRequestItems bounds the rows, changes, columns and ranges of a call
	// together. Each takes far more room in memory than on the wire.
	MaxRequestItems = 1 << 20
	// MaxLoads is how many bulk loads a server runs at once, since each sorts in
	// memory. One more gets colstore.ErrOverloaded.
	MaxLoads = 8
	// maxScanPause is how long the server keeps a scan whose client has stopped reading.
	maxScanPause = 10 * time.Minute
)

const (
	pathPrefix = "/api/colstore/v1/"

	// The content types also tell our answers from those of a proxy or another program.
	answerType = "application/vnd.halite.colstore"
	errorType  = "application/vnd.halite.error+json"
)

// The calls, as the last part of their paths.
const (
	callGet        = "get"
	callScan       = "scan"
	callMutate     = "mutate"
	callApply      = "apply"
	callLoad       = "load"
	callLoadAdd    = "load-add"
	callLoadCommit = "load-commit"

	callNodes           = "nodes"
	callNamespaces      = "namespaces"
	callCreateNamespace = "create-namespace"
	callDropNamespace   = "drop-namespace"
	callTables          = "tables"
	callOutline         = "outline"
	callDescribe        = "describe"
	callCreateTable     = "create-table"
	callAlter           = "alter"
	callDo              = "do"
	callSplit           = "split"
	callMerge           = "merge"
	callSnapshots       = "snapshots"
	callSnapshot        = "snapshot"
	callClone           = "clone"
	callRestore         = "restore"
	callDeleteSnapshot  = "delete-snapshot"

	callWhoAmI     = "whoami"
	callGrant      = "grant"
	callGrants     = "grants"
	callAddLabels  = "add-labels"
	callLabels     = "labels"
	callSetAuths   = "set-auths"
	callClearAuths = "clear-auths"
	callAuths      = "auths"
)
