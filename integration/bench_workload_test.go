//go:build bench

package integration

import (
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"unironic/integration/await"
)

const (
	benchNodes       = 1000
	benchConnections = 8
	// benchVersion is the newest that Debian 12's Ironic has.
	benchVersion = "1.82"
)

// subject is a service under load. Its nodes are fake-hardware, so no machine is touched.
type subject struct {
	*client
	// pid is 0 for a service that runs elsewhere.
	pid int
	// uuidPrefix and a node's number make its UUID.
	uuidPrefix string
	// owner may be nil.
	owner *string
	// enrolled is the number of the next node that has not been through a life cycle.
	enrolled, updates atomic.Int64
}

func newSubject(b *testing.B, url string, pid int) *subject {
	s := &subject{client: newClient(b, strings.TrimSuffix(strings.TrimRight(url, "/"), "/v1")), pid: pid}
	s.version = benchVersion
	var random [4]byte
	_, _ = rand.Read(random[:]) // it cannot fail
	s.uuidPrefix = fmt.Sprintf("%x-0000-4000-8000-", random)
	return s
}

func (s *subject) uuid(number int) string {
	return fmt.Sprintf("%s%012d", s.uuidPrefix, number%benchNodes)
}

func (s *subject) path(number int) string { return "/v1/nodes/" + s.uuid(number) }

func (s *subject) populate(b *testing.B) {
	if s.pid == 0 {
		b.Cleanup(func() {
			across(benchNodes, func(i int) { _, _ = s.try("DELETE", s.path(i), nil) })
		})
	}
	across(benchNodes, func(i int) { s.enrolFake(b, i) })
}

func (s *subject) enrolFake(b *testing.B, i int) {
	await.Until(b, func() error {
		_, err := s.check(http.StatusCreated, "POST", "/v1/nodes", object{
			"uuid": s.uuid(i), "name": "bench-" + s.uuid(i), "driver": "fake-hardware", "owner": s.owner,
			"boot_interface": "fake", "deploy_interface": "fake", "power_interface": "fake",
			"management_interface": "fake",
			"driver_info": object{
				"redfish_address": "https://bmc.invalid", "redfish_username": "admin",
				"redfish_password": bmcPassword,
			},
			"properties": object{
				"cpu_arch": "x86_64", "cpus": 64, "memory_mb": 262144, "local_gb": 960,
				"capabilities": "boot_mode:uefi",
			},
		})
		return err
	})
}

// workload is one kind of work, which reports whether it succeeded.
type workload struct {
	name        string
	connections int
	// most is the greatest number of times that a round runs the workload.
	most int
	do   func(s *subject, turn int) bool
}

const unbounded = 1 << 30

var (
	readNode = workload{"Read one node", benchConnections, unbounded, func(s *subject, turn int) bool {
		return s.succeeds("GET", s.path(turn), nil)
	}}
	updateNode = workload{"Update nodes", benchConnections, unbounded, func(s *subject, turn int) bool {
		return s.succeeds("PATCH", s.path(turn),
			fmt.Appendf(nil, `[{"op":"add","path":"/extra/turn","value":%d}]`, s.updates.Add(1)))
	}}
	listNodes = workload{"List 1,000 with detail", 1, unbounded, func(s *subject, _ int) bool {
		return s.succeeds("GET", "/v1/nodes/detail?limit=1000", nil)
	}}
	lifeCycle = workload{"Fake life cycles", benchConnections, benchNodes / benchRounds, func(s *subject, _ int) bool {
		path := s.path(int(s.enrolled.Add(1)) - 1)
		return s.reaches(path, "manage", "manageable") && s.reaches(path, "provide", "available") &&
			s.reaches(path, "active", "active") && s.reaches(path, "deleted", "available")
	}}
)

// succeeds reads the whole answer and keeps none of it, so that the client costs little.
func (c *client) succeeds(method, path string, body []byte) bool {
	response, err := c.send(method, path, body)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	_, err = io.Copy(io.Discard, response.Body)
	return err == nil && response.StatusCode == http.StatusOK
}

// reaches sends a verb and polls for its end, ever more rarely, so that polls do not crowd out a slow service's work.
func (s *subject) reaches(path, verb, state string) bool {
	accepted := false
	giveUp := time.Now().Add(await.StallLimit)
	for pause := time.Millisecond; time.Now().Before(giveUp); pause += pause / 2 {
		if !accepted {
			got, err := s.try("PUT", path+"/states/provision", object{"target": verb})
			accepted = got.status == http.StatusAccepted
			if err != nil || !accepted && got.status != http.StatusConflict {
				return false
			}
		}
		<-time.After(min(pause, 250*time.Millisecond))
		got, err := s.check(http.StatusOK, "GET",
			path+"?fields=provision_state,target_provision_state,reservation", nil)
		if accepted && err == nil {
			var n node
			if got.into(&n); n.settled() && (n.State == state || n.TargetState != "") {
				return n.State == state
			}
		}
	}
	return false
}

// rate repeats a workload for a time, and returns its successes per second, counted until the last run has ended.
func (s *subject) rate(b *testing.B, work workload, length time.Duration) (perSecond float64, failures int64) {
	var turns, succeeded, failed atomic.Int64
	started := time.Now()
	each(make([]struct{}, work.connections), func(struct{}) {
		for turn := int(turns.Add(1)); turn <= work.most && time.Since(started) < length; turn = int(turns.Add(1)) {
			if work.do(s, turn) {
				succeeded.Add(1)
			} else {
				failed.Add(1)
			}
		}
	})
	require.NotZero(b, succeeded.Load(), "%s never succeeded at %s", work.name, s.url)
	return float64(succeeded.Load()) / time.Since(started).Seconds(), failed.Load()
}
