package info

// filterHelp is what a query editor, such as Grafana's, shows for a type of filter.
type filterHelp struct {
	Description string `json:"description"`
	Examples    string `json:"examples"`
}

var filters = map[string]filterHelp{
	"literal_or":      {"The tag has one of the values, which pipes separate.", "host=literal_or(web1|web2)"},
	"iliteral_or":     {"Like literal_or, in any letter case.", "host=iliteral_or(WEB1|web2)"},
	"not_literal_or":  {"The series has the tag, with none of the values.", "host=not_literal_or(db1|db2)"},
	"not_iliteral_or": {"Like not_literal_or, in any letter case.", "host=not_iliteral_or(DB1|db2)"},
	"wildcard":        {"The whole value matches a glob with at least one *.", "host=wildcard(web*)"},
	"iwildcard":       {"Like wildcard, in any letter case.", "host=iwildcard(WEB*)"},
	"regexp":          {"Some part of the value matches a regular expression in RE2 syntax.", "host=regexp(^web[0-9]+$)"},
}
