package db

import (
	"strconv"
	"strings"
)

// Condition narrows a list. The columns that its constructors take are constants of the caller,
// never a client's text.
type Condition struct {
	// sql calls its table n, and has a ? for each argument.
	sql  string
	args []any
}

// Equal keeps the rows whose column has the value.
func Equal(column string, value any) Condition {
	return Condition{"n." + column + " = ?", []any{value}}
}

// OneOf keeps the rows whose column has one of the values.
func OneOf(column string, values []string) Condition {
	return Condition{"n." + column + " = ANY (?)", []any{values}}
}

// IsSet keeps the rows whose column is not null, or else those where it is.
func IsSet(column string, set bool) Condition {
	if set {
		return Condition{sql: "n." + column + " IS NOT NULL"}
	}
	return Condition{sql: "n." + column + " IS NULL"}
}

// Contains keeps the rows whose column holds the text, in any letter case. As in Ironic, %
// and _ are wildcards.
func Contains(column, text string) Condition {
	return Condition{"n." + column + " ILIKE ? ESCAPE ''", []any{"%" + text + "%"}}
}

// Either keeps the rows that meet one of two conditions.
func Either(a, b Condition) Condition {
	return Condition{"(" + a.sql + " OR " + b.sql + ")", append(append([]any{}, a.args...), b.args...)}
}

func allOf(conditions []Condition) Condition {
	all := Condition{sql: "true"}
	for _, condition := range conditions {
		all.sql, all.args = all.sql+" AND "+condition.sql, append(all.args, condition.args...)
	}
	return all
}

// OfNodes keeps the rows whose node meets the condition.
func OfNodes(node Condition) Condition {
	return Condition{"n.node_id IN (SELECT n.id FROM nodes n WHERE " + node.sql + ")", node.args}
}

// whereClause joins conditions, and numbers their arguments.
func whereClause(conditions []Condition) (string, []any) {
	var sql strings.Builder
	var args []any
	sql.WriteString(" WHERE true")
	for _, condition := range conditions {
		parts := strings.Split(condition.sql, "?")
		sql.WriteString(" AND " + parts[0])
		for i, arg := range condition.args {
			args = append(args, arg)
			sql.WriteString("$" + strconv.Itoa(len(args)) + parts[i+1])
		}
	}
	return sql.String(), args
}
