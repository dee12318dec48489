package inventory

import (
	"cmp"

	"unironic/api/rest"
	"unironic/db/model"
)

// FindDuplicates refuses each row that repeats what only one node may have, or that comes before its parent. It can be
// called again once the BMCs have said which systems the rows mean.
func FindDuplicates(rows []*Row) {
	type claim struct{ what, value string }
	first := map[claim]*Row{}
	for _, row := range rows {
		identity, _ := row.machineIdentity()
		claims := []claim{
			{"name", row.Name()}, {"UUID", row.uuidIn("uuid")}, {"instance_uuid", row.uuidIn("instance_uuid")},
			{"BMC", identity},
		}
		for _, address := range row.macs() {
			claims = append(claims, claim{"MAC address " + address, address})
		}
		for _, c := range claims {
			if other := first[c]; other == nil {
				first[c] = row
			} else if c.value != "" {
				row.Refuse("%s has the same %s", other.Place, c.what)
			}
		}
	}
	above := map[*Row]bool{}
	for _, row := range rows {
		if parent := model.Text(row.Fields, "parent_node"); parent != "" {
			row.Parent = first[claim{"name", parent}]
			if id := row.uuidIn("parent_node"); id != "" {
				row.Parent = cmp.Or(first[claim{"UUID", id}], row.Parent)
			}
		}
		if row.Parent != nil && !above[row.Parent] {
			row.Refuse("its parent must come before it, and is in %s", row.Parent.Place)
		}
		above[row] = true
	}
}

// uuidIn returns "" for a field that holds none. The server refuses that where it must be one.
func (r *Row) uuidIn(field string) string {
	if id, valid := rest.ParseUUID(model.Text(r.Fields, field)); valid {
		return id
	}
	return ""
}
