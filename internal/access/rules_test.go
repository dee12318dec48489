package access

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheManualHasThePolicy(t *testing.T) {
	cell := func(roles Roles) string {
		if roles == 0 {
			return "no"
		}
		return strings.Join(roles.Lowest().Names(), ", ")
	}
	var table strings.Builder
	for _, rule := range Policy {
		lessee := ""
		if rule.Subject == OnNode || rule.Lessee != 0 {
			lessee = cell(rule.Lessee) + " "
		}
		fmt.Fprintf(&table, "| %s | %s | %s | %s|\n", rule.Action, cell(rule.System), cell(rule.Owner), lessee)
	}
	page, err := os.ReadFile("../../docs/access.md")
	require.NoError(t, err)
	if !strings.Contains(string(page), table.String()) {
		t.Errorf("docs/access.md needs these rows:\n%s", &table)
	}
}

func TestARoleCountsOnlyWhereItIsGranted(t *testing.T) {
	for _, rule := range Policy {
		for role := Reader; role <= Service; role <<= 1 {
			rights := Rights{}.With("red", role)
			assert.False(t, rights.MayEverywhere(rule), rule.Action)
			for _, others := range []Holders{{}, {Owner: "blue"}, {Owner: "Red", Lessee: "red "}, {Owner: "*"}} {
				assert.False(t, rights.May(rule, others), "%s of %v", rule.Action, others)
			}
			if rights.May(rule, Holders{Lessee: "red"}) {
				assert.True(t, rights.May(rule, Holders{Owner: "red"}), "only a lessee may %s", rule.Action)
			}
		}
		assert.False(t, Rights{}.MaySomewhere(rule) || Rights{}.With("", Admin).May(rule, Holders{}), rule.Action)
		assert.True(t, Unlimited.MayEverywhere(rule), rule.Action)
	}
}
