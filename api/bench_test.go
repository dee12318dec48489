package api_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"unironic/api/apitest"
	"unironic/api/rest"
	v1 "unironic/api/v1"
	"unironic/db"
	"unironic/db/model"
)

func BenchmarkDetailedNodes(b *testing.B) {
	s := apitest.New(b)
	s.StoreNodes(rest.MaxPageSize, func(i int, n *model.Node) {
		n.Name = new(fmt.Sprint("worker-", i))
		n.DriverInfo = obj{"redfish_address": "https://192.0.2.1", "redfish_username": "admin", "redfish_password": "x"}
		n.Properties = obj{"cpu_arch": "x86_64", "capabilities": "boot_mode:uefi"}
	})
	request := httptest.NewRequest(http.MethodGet, "/v1/nodes/detail", strings.NewReader(""))
	request.Header.Set(rest.VersionHeader, "latest")
	b.Run("whole request", func(b *testing.B) {
		for b.Loop() {
			recorded := httptest.NewRecorder()
			recorded.Body.Grow(3 * rest.MiB) // A socket does not copy what it has each time that more is written.
			s.Handler.ServeHTTP(recorded, request)
			require.Equal(b, http.StatusOK, recorded.Code)
		}
	})
	for name, readOnly := range map[string]bool{"rendering": false, "rendering for a read-only user": true} {
		b.Run(name, func(b *testing.B) {
			stored, err := db.Nodes.List(b.Context(), s.Store, db.Page{})
			require.NoError(b, err)
			r := &rest.Request{Ctx: b.Context(), HTTP: request, Version: rest.MaxVersion, HidesSecrets: readOnly}
			var out []byte
			for fields := v1.NodeForm.Visible(r, nil); b.Loop(); out = out[:0] {
				for _, n := range stored {
					out = v1.NodeForm.AppendItem(out, r, n, fields)
				}
			}
		})
	}
}
