//go:build bench

package integration

import (
	"cmp"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/require"

	"unironic/drivers/sim"
	"unironic/integration/await"
)

// plant is a site with one process on default settings: a private PostgreSQL that syncs its commits.
type plant struct {
	*site
	pid     int
	dataDir string
}

func startPlant(b *testing.B, config sim.Config, flags ...string) *plant {
	return startPlantOf(b, today(), config, flags...)
}

func startPlantOf(b *testing.B, of build, config sim.Config, flags ...string) *plant {
	// A large rack needs many ports. On a loopback address of its own, it leaves the ephemeral ones free.
	config.Host, config.FirstPort = fmt.Sprintf("127.0.0.%d", 2+os.Getpid()%250), cmp.Or(config.FirstPort, 20000)
	s := newSite(b, "", config, flags...)
	process := of.process(s.serve()).start()
	return &plant{site: s, pid: process.command.Process.Pid, dataDir: s.flags[slices.Index(s.flags, "--data-dir")+1]}
}

func (p *plant) privateURL() string {
	return "postgres://unironic@/postgres?host=" + url.QueryEscape(filepath.Join(p.dataDir, "postgres", "run"))
}

// ask runs a query on a connection of its own, which is closed before memory is next measured.
func ask[T any](b *testing.B, databaseURL, query string, args ...any) []T {
	conn, err := pgx.Connect(b.Context(), databaseURL)
	require.NoError(b, err)
	defer conn.Close(b.Context())
	rows, err := conn.Query(b.Context(), query, args...)
	require.NoError(b, err)
	values, err := pgx.CollectRows(rows, pgx.RowTo[T])
	require.NoError(b, err)
	return values
}

// addHosts enrols machines of the rack, each with its port, and has them all verified.
func (s *site) addHosts(b *testing.B, databaseURL string, count int) []*host {
	return s.addHostsLike(b, databaseURL, count, sim.MachineConfig{})
}

func (s *site) addHostsLike(b *testing.B, databaseURL string, count int, config sim.MachineConfig) []*host {
	hosts := make([]*host, count)
	across(count, func(i int) {
		hosts[i] = s.addHost(config)
		hosts[i].ask("manage")
	})
	require.NotContains(b, hosts, (*host)(nil))
	awaitAll(b, databaseURL, "manageable", hosts)
	return hosts
}

// awaitAll waits in the database, so that the waiting is no load on the API. It gives up when no
// node has arrived for await.StallLimit.
func awaitAll(b *testing.B, databaseURL, state string, hosts []*host) {
	uuids := make([]string, len(hosts))
	for i, h := range hosts {
		uuids[i] = h.uuid
	}
	for left := len(hosts); left > 0; {
		before := left
		await.Until(b, func() error {
			left = ask[int](b, databaseURL, `SELECT count(*) FROM nodes WHERE uuid = ANY ($1)
				AND target_provision_state <> '' AND last_error = ''`, uuids)[0]
			return await.Check(left < before, "%d nodes are still on their way to %s", left, state)
		})
	}
	require.Empty(b, ask[string](b, databaseURL,
		`SELECT name || ': ' || last_error FROM nodes WHERE uuid = ANY ($1) AND provision_state <> $2 LIMIT 5`,
		uuids, state))
}

// awaitRenewal returns just after a conductor has renewed its leases.
func awaitRenewal(b *testing.B, databaseURL, conductor string) {
	renewal := func() time.Time {
		return ask[time.Time](b, databaseURL, `SELECT updated_at FROM conductors WHERE name = $1`, conductor)[0]
	}
	for last := renewal(); renewal().Equal(last); {
		<-time.After(20 * time.Millisecond)
	}
}

// makeReady takes manageable hosts to available with a disk image to deploy, and cleans none.
func makeReady(b *testing.B, databaseURL string, hosts []*host) {
	across(len(hosts), func(i int) {
		hosts[i].set(object{"/automated_clean": false})
		hosts[i].useDisk()
		hosts[i].ask("provide")
	})
	awaitAll(b, databaseURL, "available", hosts)
}
