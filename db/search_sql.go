package db

import (
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// This file turns a search's terms into SQL. A node is n, and its entry in the index s. NULL stands for unknown, so
// SQL's own three-valued logic carries it through OR and NOT.

// category must agree with explain's. A test compares them for every state.
const category = `CASE
	WHEN n.provision_state LIKE '% failed' OR n.provision_state = 'error' OR n.fault <> ''
		OR n.state_cause->>'severity' = 'ERROR' THEN 'failed'
	WHEN n.maintenance THEN 'maintenance'
	WHEN n.provision_state IN ('active', 'rescue') THEN 'active'
	WHEN n.provision_state = 'available' THEN 'available'
	WHEN n.provision_state IN ('enroll', 'manageable') THEN 'enrolled'
	WHEN n.conductor_group IN (` + servedGroups + `) THEN 'working'
	ELSE 'stalled' END`

// fieldSQL has a field as text. json is set if it may be something else, such as a list.
type fieldSQL struct {
	text, json string
}

func flagSQL(column string) fieldSQL { return fieldSQL{column + "::text", "to_jsonb(" + column + ")"} }

// nodeSearchFields give an empty text for what is known to be unset.
var nodeSearchFields = map[model.SearchField]fieldSQL{
	model.FieldName:          {text: `coalesce(n.name, '')`},
	model.FieldUUID:          {text: `n.uuid::text`},
	model.FieldState:         {text: `n.provision_state`},
	model.FieldSince:         {text: `to_char(coalesce(n.provision_updated_at, n.created_at), 'YYYY-MM-DD"T"HH24:MI:SS"Z"')`},
	model.FieldCategory:      {text: category},
	model.FieldPower:         {text: `nullif(n.power_state, '')`},
	model.FieldHealth:        {text: `coalesce(n.learned->'health'->>'level', nullif(n.health, ''))`},
	model.FieldMaintenance:   flagSQL("n.maintenance"),
	model.FieldFault:         {text: `n.fault`},
	model.FieldProtected:     flagSQL("n.protected"),
	model.FieldRetired:       flagSQL("n.retired"),
	model.FieldOwner:         {text: `coalesce(n.owner, '')`},
	model.FieldLessee:        {text: `coalesce(n.lessee, '')`},
	model.FieldTraits:        {`array_to_string(n.traits, ' ')`, `to_jsonb(n.traits)`},
	model.FieldResourceClass: {text: `coalesce(n.resource_class, '')`},
	model.FieldDriver:        {text: `n.driver`},
	model.FieldGroup:         {text: `n.conductor_group`},
	model.FieldShard:         {text: `coalesce(n.shard, '')`},
	model.FieldParent:        {text: `coalesce(n.parent_node::text, '')`},
}

// speltColumns are in lower case already.
var speltColumns = map[model.SearchField]string{
	model.SpeltName: "s.name", model.SpeltUUIDs: "s.uuids", model.SpeltMACs: "s.macs", model.SpeltHosts: "s.hosts",
	model.SpeltAddresses: "s.addresses", model.SpeltSerials: "s.serials", model.SpeltDiskSerials: "s.disk_serials",
}

// searchSQL collects the arguments of one statement while its text is put together.
type searchSQL struct {
	args     []any
	problems map[string]model.Problem
}

// newSearchSQL also returns the WHERE clause of the conditions.
func newSearchSQL(search model.Search, conditions []Condition) (*searchSQL, string) {
	where, args := whereClause(conditions)
	return &searchSQL{args: args, problems: search.Problems}, where
}

func (q *searchSQL) arg(value any, sqlType string) string {
	q.args = append(q.args, value)
	return "$" + strconv.Itoa(len(q.args)) + "::" + sqlType
}

// arguments have the statement planned for its values, and keep it out of the connection's prepared statements.
func (q *searchSQL) arguments() []any {
	return append([]any{pgx.QueryExecModeDescribeExec}, q.args...)
}

// field returns the SQL of a field, or of its text in the entry's orders.
func (q *searchSQL) field(field model.SearchField, scale model.Scale) fieldSQL {
	if sql, found := nodeSearchFields[field]; found {
		return sql
	}
	name, column := string(field), "s.hardware"
	switch {
	case speltColumns[field] != "":
		return fieldSQL{text: speltColumns[field]}
	case field == model.FieldProblem:
		return fieldSQL{text: `coalesce(` + q.arg(q.problems, "jsonb") + `->>n.uuid::text, '')`}
	case scale == model.AsOrder:
		column = "s.orders"
	case strings.HasPrefix(name, model.SettingPrefix):
		column = "s.settings"
	case strings.HasPrefix(name, model.ExtraPrefix), strings.HasPrefix(name, model.PropertiesPrefix):
		column = "s.members"
	}
	name = q.arg(name, "text")
	return fieldSQL{"(" + column + "->>" + name + ")", "(" + column + "->" + name + ")"}
}

func (q *searchSQL) term(term model.SearchTerm) string {
	tests := make([]string, len(term.AnyOf))
	for i, test := range term.AnyOf {
		tests[i] = q.test(test)
	}
	sql := "(" + strings.Join(tests, " OR ") + ")"
	switch {
	case !term.Negated:
		return sql
	case term.Key == "":
		return "(" + sql + " IS NOT TRUE)"
	default:
		return "(NOT " + sql + ")"
	}
}

func (q *searchSQL) test(test model.SearchTest) string {
	field := q.field(test.Field, test.Scale)
	switch test.Comparison {
	case model.IsSet:
		return "coalesce(" + field.text + ", '') <> ''"
	case model.IsUnset:
		return "coalesce(" + field.text + ", '') = ''"
	}
	compare := q.comparer(test)
	if field.json == "" {
		return compare(field.text)
	}
	return `CASE jsonb_typeof(` + field.json + `) WHEN 'array'
		THEN EXISTS (SELECT FROM jsonb_array_elements_text(` + field.json + `) AS item WHERE ` + compare("item") + `)
		ELSE ` + compare(field.text) + ` END`
}

var searchOperators = map[model.Comparison]string{
	model.IsEqual: "=", model.IsLess: "<", model.IsAtMost: "<=", model.IsMore: ">", model.IsAtLeast: ">=",
	model.IsLike: "LIKE", model.MatchesRegexp: "~",
}

// comparer returns the function that applies a test to one text.
func (q *searchSQL) comparer(test model.SearchTest) func(text string) string {
	operator, operands := " "+searchOperators[test.Comparison]+" ANY ", q.arg(test.Operands, "text[]")
	return func(text string) string {
		switch {
		case speltColumns[test.Field] != "":
			return text + operator + "(" + operands + ")"
		case test.Scale == model.AsNumber:
			return asNumber(text) + operator + "(" + operands + "::numeric[])"
		case test.Scale == model.AsOrder && test.Comparison != model.IsEqual:
			// A version that begins with a digit is neither older nor newer than one that begins with a letter.
			return `CASE WHEN (` + text + ` COLLATE "C" < 'a') = ((` + operands + `)[1] COLLATE "C" < 'a')
				THEN ` + text + ` COLLATE "C"` + operator + "(" + operands + ") END"
		default:
			return inLowerCase(text) + operator + "(" + operands + ")"
		}
	}
}

// inLowerCase folds ASCII letters only, so that no result depends on the database's locale.
func inLowerCase(text string) string { return `lower((` + text + `) COLLATE "C")` }

func asNumber(text string) string {
	return `CASE WHEN ` + text + ` ~ '^-?[0-9]+(\.[0-9]+)?$' THEN ` + text + `::numeric END`
}

// sortValue is what a page is sorted by before the name, with its SQL type.
func (q *searchSQL) sortValue(page model.SearchPage) (sql, sqlType string) {
	text := q.field(page.SortBy, page.Scale).text
	if page.Scale == model.AsNumber {
		return asNumber(text), "numeric"
	}
	return "nullif(" + inLowerCase(text) + ", '')", "text"
}
