package transition

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/conductor/lifecycle"
	"unironic/db/model"
)

func TestOfTwoDuplicatesInUseAtMostOneMayWrite(t *testing.T) {
	t.Parallel()
	var nodes []*model.Node
	for _, state := range lifecycle.States() {
		for i := range 4 {
			if lifecycle.MayHoldMachine(state) {
				nodes = append(nodes, &model.Node{
					ID: int64(len(nodes)), State: state, InUseSince: new(time.Unix(int64(i%2), 0)),
					Learned: model.Learned{Newcomer: i >= 2},
				})
			}
		}
	}
	atRest := func(node *model.Node) bool {
		kind := lifecycle.KindOf(node.State)
		return kind == lifecycle.Stable || kind == lifecycle.Failed
	}
	mayWrite := func(node, other *model.Node) bool {
		booting := &model.Plan{Cleanup: []model.Step{{}}}
		return !outranks(other, node, nil) || (!atRest(node) && !outranks(other, node, booting))
	}
	for i, a := range nodes {
		require.True(t, outranks(a, &model.Node{State: model.Available}, nil), a.State)
		for _, b := range nodes[:i] {
			if mayWrite(a, b) == mayWrite(b, a) {
				require.Failf(t, "both may write, or neither", "%+v\n%+v", a, b)
			}
		}
	}
}

func TestLearn(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]struct {
		seen         []string
		serial       string
		swapped      bool
		uuid, stored string
	}{
		"the same again":           {[]string{"bmc", "ip#", "uuid:a"}, "S1", false, "a", "S1"},
		"a BMC that tells less":    {[]string{"bmc", "ip#"}, "", false, "a", "S1"},
		"another UUID":             {[]string{"bmc", "ip#", "uuid:b"}, "", true, "b", ""},
		"another serial number":    {[]string{"bmc", "ip#", "uuid:a"}, "S2", true, "a", "S2"},
		"a name that moved in DNS": {[]string{"bmc", "other#"}, "", true, "", ""},
	} {
		node := &model.Node{MachineIdentities: []string{"bmc", "ip#", "uuid:a"}, Learned: model.Learned{Serial: "S1"}}
		swapped := learn(node, model.Sighting{Identities: test.seen, Serial: test.serial, Answered: true})
		assert.Equal(t, test.swapped, swapped, name)
		assert.Equal(t, test.uuid, node.SystemUUID(), name)
		assert.Equal(t, test.stored, node.Learned.Serial, name)
	}
}
