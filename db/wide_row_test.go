package db_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
)

func randomJSON(random *rand.Rand, depth int) any {
	texts := []string{"", "plain", "\x00", `"\`, "<&>\u2028", "é😀", "\ufffd", "\n\t"}
	switch choice := random.IntN(6); {
	case choice == 0 && depth > 0:
		return randomObject(random, depth-1)
	case choice == 1 && depth > 0:
		return []any{randomJSON(random, depth-1), []any{}, randomJSON(random, depth-1)}
	case choice == 2:
		return json.Number([]string{"0", "-0", "1.50", "1e400", "123456789012345678901234567890"}[random.IntN(5)])
	case choice == 3:
		return []any{nil, true, false}[random.IntN(3)]
	default:
		return texts[random.IntN(len(texts))] + texts[random.IntN(len(texts))]
	}
}

func randomObject(random *rand.Rand, depth int) model.Object {
	object := model.Object{}
	for range random.IntN(5) {
		object[fmt.Sprint(randomJSON(random, 0))] = randomJSON(random, depth)
	}
	return object
}

func TestANodeReadsBackAsItWasSaved(t *testing.T) {
	t.Parallel()
	store := dbtest.Store(t, dbtest.URL(t))
	id, random := dbtest.Node(t, store, model.Available).ID, rand.New(rand.NewPCG(1, 2))
	for turn := range 50 {
		var saved *model.Node
		require.NoError(t, dbtest.Change(t, store, id, func(tx *db.Tx, node *model.Node) error {
			saved = node
			node.Interfaces["boot"] = fmt.Sprint("boot-", turn%3)
			node.Extra, node.DriverInfo = randomObject(random, 3), randomObject(random, 3)
			node.Name, node.InstanceUUID, node.SecureBoot, node.InspectionStartedAt, node.Traits = nil, nil, nil, nil,
				nil
			if node.Maintenance = turn%2 == 0; node.Maintenance {
				node.Name, node.InstanceUUID = new("é"), new("0a1b2c3d-0000-4000-8000-00000000000f")
				node.SecureBoot, node.Traits = new(turn%4 == 0), []string{"CUSTOM_A", "CUSTOM_B"}
				node.InspectionStartedAt = new(time.UnixMicro(random.Int64N(4e15)))
				node.Power, node.Learned.Vendor = model.PowerOn, "Ünï"
			}
			return tx.SaveNode(t.Context(), node, dbtest.Tester.Because("edited", "A test did it."))
		}))
		read, err := store.NodeByID(t.Context(), id)
		require.NoError(t, err)
		require.Equal(t, saved, read)
	}
}
