package integration

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/uuid"
)

// TestLargeRequestsFitThePodsMemory runs the first load. `make memory` runs them all.
func TestLargeRequestsFitThePodsMemory(t *testing.T) {
	t.Parallel()
	const together = "creations, lists and config drives at once"
	for name, load := range map[string]func(*measuredSite) func(){
		together: func(s *measuredSite) func() {
			s.fatNodes(100, "extra")
			loads := []func(){
				s.creations(16), s.lists(8, "/v1/nodes/detail", 100), s.fakeDeploys(8, withLength(deployBody(largeDrive()))),
			}
			return concurrently(len(loads), func(i int) { loads[i]() })
		},
		"16 creations": func(s *measuredSite) func() { return s.creations(16) },
		"64 creations": func(s *measuredSite) func() { return s.creations(64) },
		"8 lists": func(s *measuredSite) func() {
			s.fatNodes(100, "extra")
			return s.lists(8, "/v1/nodes/detail", 100)
		},
		"64 lists": func(s *measuredSite) func() {
			s.fatNodes(100, "properties")
			return s.lists(64, "/v1/nodes/detail", 100)
		},
		"8 lists of ports": func(s *measuredSite) func() {
			s.insist(201, "POST", "/v1/nodes", object{"driver": "fake-hardware", "name": "fat-0"})
			for i := range 100 {
				s.expect(201, "POST", "/v1/ports", object{"node_ident": "fat-0", "address": fmt.Sprintf("52:54:00:00:00:%02x", i)})
			}
			s.fatten("ports", "extra", "true")
			return s.lists(8, "/v1/nodes/fat-0/ports/detail", 100)
		},
		"8 lists of masked objects": func(s *measuredSite) func() {
			for range 8 {
				s.transfer(201, "POST", "/v1/nodes", formatted(`{"driver":"fake-hardware","instance_info":%s}`, smallObjects))
			}
			return s.lists(8, "/v1/nodes/detail", 8)
		},
		"32 reads, patches and deletions": func(s *measuredSite) func() {
			s.fatNodes(32, "extra")
			return concurrently(32, func(i int) {
				path := fmt.Sprint("/nodes/fat-", i)
				s.transfer(200, "GET", "/v1"+path, nil)
				s.transfer(200, "GET", "/unironic"+path, nil)
				s.transfer(200, "PATCH", "/v1"+path, formatted(`[{"op":"add","path":"/extra/more","value":%s}]`, smallObjects))
				s.transfer(204, "DELETE", "/v1"+path, nil)
			})
		},
		"32 inventories": func(s *measuredSite) func() {
			body := fmt.Appendf(nil, `{"inventory":{"interfaces":[{"mac_address":"52:54:00:00:00:01"}]},`+
				`"a":%s,"b":%[1]s,"logs":%q}`, smallObjects, strings.Repeat("A", 13*mib))
			return concurrently(32, func(int) { s.transfer(404, "POST", "/v1/continue_inspection", bytes.NewReader(body)) })
		},
		"8 imports": func(s *measuredSite) func() {
			drive := largeDrive()
			return concurrently(8, func(int) {
				s.transfer(200, "POST", "/unironic/import/nodes", formatted(`{"source":"old","node":{"uuid":%q,`+
					`"driver":"fake-hardware","provision_state":"active","instance_info":{"configdrive":%s}}}`,
					uuid.NewString(), drive))
			})
		},
		"4 lists and 4 config drives beside stalled clients": func(s *measuredSite) func() {
			s.fatNodes(100, "extra")
			loads := []func(){s.lists(4, "/v1/nodes/detail", 100), s.fakeDeploys(4, withLength(deployBody(largeDrive())))}
			return func() {
				s.stalledClients(64, "GET /v1/nodes/detail HTTP/1.1\r\nHost: h\r\n\r\n")
				s.stalledClients(8, "PUT /v1/nodes/fat-0/states/provision HTTP/1.1\r\nHost: h\r\n"+
					"Content-Length: 60000000\r\n\r\n"+strings.Repeat(" ", 100<<10))
				each(loads, func(load func()) { load() })
			}
		},
		"8 config drives":  func(s *measuredSite) func() { return s.fakeDeploys(8, withLength(deployBody(largeDrive()))) },
		"64 config drives": func(s *measuredSite) func() { return s.fakeDeploys(64, withLength(deployBody(largeDrive()))) },
		"8 config drives in chunks, with line breaks": func(s *measuredSite) func() {
			body := deployBody(strings.ReplaceAll(largeDrive(), "A", `A\n`)[:60*mib] + `"`)
			return s.fakeDeploys(8, func() io.Reader { return io.MultiReader(bytes.NewReader(body)) })
		},
		"8 config drives that are refused": func(s *measuredSite) func() {
			body := deployBody(largeDrive())
			return concurrently(8, func(int) { s.transfer(400, "PUT", "/v1/nodes/small/states/provision", bytes.NewReader(body)) })
		},
		"8 deploys": func(s *measuredSite) func() { return s.deploys((*host).useDisk, largeDrive(), wroteOnce) },
		"8 deploys with objects": func(s *measuredSite) func() {
			drive := fmt.Sprintf(`{"user_data":%q}`, base64.StdEncoding.EncodeToString(incompressible(45*mib)))
			return s.deploys((*host).useDisk, drive, wroteOnce)
		},
		"8 live ISOs": func(s *measuredSite) func() {
			return s.deploys((*host).useLiveISO, largeDrive(), offersDrive(incompressible(45*mib)))
		},
		"8 live ISOs with drives that inflate": func(s *measuredSite) func() {
			image := make([]byte, 60*mib)
			return s.deploys((*host).useLiveISO, `"`+packedDrive(image, gzip.BestSpeed)+`"`, offersDrive(image))
		},
		"polls of 300 nodes":                     func(s *measuredSite) func() { return s.polls(300, "extra") },
		"polls of 100 nodes with fat properties": func(s *measuredSite) func() { return s.polls(100, "properties") },
	} {
		if name != together && os.Getenv("UNIRONIC_MEMORY") != "full" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			s := startMeasuredSite(t)
			s.during(load(s))
		})
	}
}
