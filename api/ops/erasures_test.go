package ops_test

import (
	"encoding/csv"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/model"
	"unironic/internal/spreadsheet"
)

func addErasures(s *apitest.Site, nodeID int64, count int, day, serial string) {
	ended, err := time.Parse(time.DateTime, day+" 12:00:00")
	require.NoError(s.T, err)
	require.NoError(s.T, dbtest.Change(s.T, s.Store, nodeID, func(tx *db.Tx, node *model.Node) (err error) {
		for i := 0; i < count && err == nil; i++ {
			err = tx.AddErasure(s.T.Context(), node, model.Erasure{
				UUID: uuid.NewString(), Node: model.ErasedMachine{UUID: node.UUID, Name: *node.Name}, EndedAt: ended,
				Outcome: model.EraseSucceeded, Scope: model.ScopeFull, Summary: day,
				Disks: []model.ErasedDisk{{Serial: serial, Scope: model.ScopeFull}, {Serial: "007", Scope: model.ScopeFull}},
			})
		}
		return err
	}))
}

func TestEraseRecordsOutlastTheNodeAndBelongToTheOwnerOfTheTime(t *testing.T) {
	t.Parallel()
	s := apitest.New(t, apitest.Grant(t, "admin@*", "reader@red", "reader@blue", "admin@green")).By("admin@*")
	s.IdleConductor()
	id := s.CreateNode("old-name", obj{"owner": "red", "lessee": "green"})
	s.CreateNode("other")
	addErasures(s, 1, 1, "2020-03-01", "WD-wx12 34")
	s.Expect(http.StatusOK, "PATCH", "/v1/nodes/"+id, append(apitest.Add("/owner", "blue"), apitest.Add("/name", "web-1")...))
	addErasures(s, 1, 1, "2020-03-02", "=1+1")
	addErasures(s, 2, 201, "2020-03-03", "many")
	days := func(user, query string) string {
		return fmt.Sprint(s.By(user).Get("/unironic/erasures?"+query).Column("erasures", "summary"))
	}
	const first, second, both = "[2020-03-01]", "[2020-03-02]", "[2020-03-02 2020-03-01]"
	assert.Equal(t, first, days("reader@red", ""))
	assert.Equal(t, "[]", days("reader@red", "node=web-1"), "it never knew the node by this name")
	assert.Equal(t, second, days("reader@blue", "node="+id))
	assert.Equal(t, "[]", days("admin@green", ""))
	s.Expect(http.StatusNoContent, "DELETE", "/v1/nodes/web-1", nil)
	assert.Equal(t, both, days("admin@*", "node=web-1"))

	require.NoError(t, s.Store.PruneHistory(t.Context(), 1, 0))
	require.NoError(t, s.Store.PruneErasures(t.Context(), 0))
	for query, want := range map[string]string{
		"node=" + strings.ToUpper(id): both, "node=+old-name": first, "node=web-1": second, "node=web": "[]",
		"serial=wdwx1234": first, "serial=-": "[]", "until=2020-03-01": first, "since=2020-03-02&until=2020-03-02": second,
		"until=2020-03-02+13:00+02:00": first, "until=2020-03-02t12:00:00z": both,
	} {
		assert.Equal(t, want, days("admin@*", query), query)
	}
	for _, query := range []string{"since=yesterday", "until=2020-02-30", "serial=+", "node=", "node=a/b", "serial=%00"} {
		s.Expect(http.StatusBadRequest, "GET", "/unironic/erasures?"+query, nil)
		s.Expect(http.StatusBadRequest, "GET", "/unironic/erasures.csv?"+query, nil)
	}
	assert.Len(t, s.Walk("erasures", "/unironic/erasures?node=other&limit=150"), 201)

	rows, err := csv.NewReader(strings.NewReader(strings.TrimPrefix(s.Get("/unironic/erasures.csv").Raw, spreadsheet.BOM))).ReadAll()
	require.NoError(t, err)
	require.Len(t, rows, 1+2*203)
	assert.Equal(t, []string{"disk_serial", "'=1+1", "'007"}, []string{rows[0][6], rows[403][6], rows[404][6]})
	assert.Equal(t, 3, strings.Count(s.By("reader@red").Get("/unironic/erasures.csv").Raw, "\n"))

	require.NoError(t, s.Store.PruneErasures(t.Context(), time.Since(time.Date(2020, 3, 2, 0, 0, 0, 0, time.UTC))))
	assert.Equal(t, second, days("admin@*", "node="+id))
}

func TestTheHistorySaysWhoChangedHowTheBMCIsReached(t *testing.T) {
	t.Parallel()
	s := apitest.New(t, apitest.Grant(t, "admin@*")).By("admin@*")
	s.IdleConductor()
	s.CreateNode("n0", obj{"driver_info": obj{"ipmi_address": "192.0.2.1", "ipmi_username": "Name-1", "ipmi_password": "first"}})
	for _, info := range []obj{
		{"ipmi_address": "192.0.2.1", "ipmi_username": "Name-1", "ipmi_password": "******", "note": "only this is new"},
		{"ipmi_address": "root:Typed-1@192.0.2.2", "ipmi_username": "Name-2", "ipmi_password": "password"},
		{},
	} {
		s.Expect(http.StatusOK, "PATCH", "/v1/nodes/n0", apitest.Add("/driver_info", info))
	}
	history := s.Get("/unironic/history?node=n0")
	assert.Equal(t, []any{
		"In driver_info, ipmi_address was changed from 192.0.2.1 to ******@192.0.2.2.",
		"In driver_info, ipmi_username was changed.", "In driver_info, ipmi_password was changed.",
		"In driver_info, ipmi_address was removed (it was ******@192.0.2.2).",
		"In driver_info, ipmi_username was removed.", "In driver_info, ipmi_password was removed.",
	}, history.Column("history", "reason")[1:])
	assert.Contains(t, history.Column("history", "event")[3], "[user admin@* through")
}
