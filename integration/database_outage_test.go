package integration

import (
	"context"
	"fmt"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

// sqlSession is a connection of the test's own, which can keep locks.
type sqlSession struct {
	t    testing.TB
	conn *pgx.Conn
}

func openSQLSession(t testing.TB, url string) sqlSession {
	conn, err := pgx.Connect(t.Context(), url)
	require.NoError(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return sqlSession{t, conn}
}

func (s sqlSession) run(statements string) {
	s.t.Helper()
	_, err := s.conn.Exec(s.t.Context(), statements)
	require.NoError(s.t, err)
}

func (s sqlSession) holds(condition string) (holds bool) {
	s.t.Helper()
	require.NoError(s.t, s.conn.QueryRow(s.t.Context(), "SELECT "+condition).Scan(&holds))
	return holds
}

func (s sqlSession) await(condition string) {
	s.t.Helper()
	await.Until(s.t, func() error { return await.Check(s.holds(condition), "not yet: %s", condition) })
}

const someoneWaitsForALock = `EXISTS (SELECT FROM pg_locks JOIN pg_stat_get_activity(NULL) USING (pid)
	WHERE NOT granted AND datid = (SELECT oid FROM pg_database WHERE datname = current_database()))`

func everyConnection(int) bool { return true }

// awaitRefusal waits until a request gets a 503 with the words. No answer on the way may be a 500.
func (c *client) awaitRefusal(method, path string, body any, words string) {
	c.t.Helper()
	await.Until(c.t, func() error {
		got, err := c.try(method, path, body)
		require.NoError(c.t, err)
		require.NotEqual(c.t, 500, got.status, "%s %s: %s", method, path, got.body)
		return await.Check(got.status == 503 && strings.Contains(string(got.body), words),
			"%s %s: %d %s", method, path, got.status, got.body)
	})
}

var fakeNodeBody = object{"driver": "fake-hardware"}

func TestWritesFollowThePrimaryThroughASwitchover(t *testing.T) {
	t.Parallel()
	pair := dbtest.NewPair(t)
	s := newSite(t, pair.URL(), sim.Config{})
	s.serve().start()
	writing := s.writingHost()

	pair.Switchover()
	s.insist(200, "GET", "/unironic/ready", nil)
	for range 20 {
		s.insist(201, "POST", "/v1/nodes", fakeNodeBody)
	}
	writing.finishWriting()

	// The standby is now the URL's first host, and lacks this.
	pair.FallBehind()
	s.insist(201, "POST", "/v1/nodes", object{"driver": "fake-hardware", "name": "only-on-the-primary"})
	assert.Contains(t, succeed(t, "backup", "--database-url", pair.URL(), "-"), "only-on-the-primary")
}

func TestADatabaseThatTurnsReadOnlyFailsNoPlan(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	s := newSite(t, database.URL(), sim.Config{})
	s.serve().start()
	h := s.manageableHost(sim.MachineConfig{})
	reached, release := h.stall(func(call sim.Call) bool { return call.Command == "On" })
	h.request(202, "PUT", "/states/power", object{"target": "power on"})
	await.Receive(t, reached)

	database.Set("default_transaction_read_only", "on")
	s.awaitRefusal("POST", "/v1/nodes", fakeNodeBody, "read-only")
	release(sim.Proceed)
	s.awaitRefusal("GET", "/unironic/ready", nil, "read-only")
	s.expect(200, "GET", "/unironic/live", nil)

	database.Set("default_transaction_read_only", "off")
	s.insist(200, "GET", "/unironic/ready", nil)
	settled := h.settle("manageable")
	assert.Equal(t, "power on", settled.Power)
	assert.Empty(t, settled.LastError)
}

func TestAFirstHostThatHangsIsPassedOver(t *testing.T) {
	t.Parallel()
	hanging, err := net.Listen("tcp", "127.0.0.1:0") // the kernel accepts, and nothing answers
	require.NoError(t, err)
	defer hanging.Close()
	proxy := dbtest.NewProxy(t, dbtest.URL(t))
	url := strings.Replace(proxy.URL(), "@", "@"+hanging.Addr().String()+",", 1)
	s := newSite(t, url, sim.Config{}, "--lease-ttl", "3s")
	s.serve().start()
	s.manageableHost(sim.MachineConfig{})
}

// The lease is too long to lapse, so only the living conductor can free the node.
func TestWorkResumesWhenTheAnswerToAWriteIsLost(t *testing.T) {
	t.Parallel()
	for name, write := range map[string]string{
		"a claim":   "OLD.holder IS NULL AND NEW.holder IS NOT NULL",
		"a step":    "OLD.holder = NEW.holder AND OLD.plan <> NEW.plan",
		"a release": "OLD.holder IS NOT NULL AND NEW.holder IS NULL",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			url := dbtest.URL(t)
			proxy := dbtest.NewProxy(t, url)
			s := newSite(t, url, sim.Config{}, "--lease-ttl", "1h")
			s.front().start()
			s.conductor("cut-off", "--database-url", proxy.URL()).start()
			h := s.availableHost(sim.MachineConfig{})
			gate := openSQLSession(t, url)
			gate.run(`
				SELECT pg_advisory_lock(1);
				CREATE FUNCTION wait_at_gate() RETURNS trigger LANGUAGE plpgsql SET lock_timeout = 0
					AS 'BEGIN PERFORM pg_advisory_xact_lock(1); RETURN NULL; END';
				CREATE CONSTRAINT TRIGGER gate AFTER UPDATE ON node_work INITIALLY DEFERRED FOR EACH ROW
					WHEN (NEW.plan IS NOT NULL AND ` + write + `) EXECUTE FUNCTION wait_at_gate()`)
			h.useDisk()
			h.ask("active")
			gate.await(someoneWaitsForALock)
			require.NotZero(t, proxy.Silence(everyConnection))
			gate.run(`SELECT pg_advisory_unlock(1)`)

			h.settle("active")
			assert.Equal(t, 1, h.Snapshot().ImageWrites)
			// The server still has the silent listener, beside the new one.
			gate.await(`(SELECT count(*) > 1 FROM pg_stat_activity
				WHERE datname = current_database() AND query ~ '^(LISTEN|SELECT current_setting)')`)
		})
	}
}

func TestAPausedDatabaseGets503AndDoesNotHoldUpAStop(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	s := newSite(t, database.URL(), sim.Config{}, "--lease-ttl", "3s")
	s.serve().start()
	stopping := s.conductor("stopping", "--conductor-group", "other").start()
	writing, boot := s.writingHost(), newClient(t, "http://"+s.bootAddress)

	resume := database.Pause()
	began := time.Now()
	var requests sync.WaitGroup
	ask := func(c *client, method, path string, body any) {
		requests.Go(func() {
			_, err := c.check(503, method, path, body)
			assert.NoError(t, err)
		})
	}
	for range 20 {
		ask(s.client, "GET", "/v1/nodes/detail", nil)
		ask(s.client, "POST", "/v1/nodes", fakeNodeBody)
		ask(s.client, "PUT", writing.path("/maintenance"), object{})
		ask(s.client, "GET", "/v1/lookup?node_uuid="+writing.uuid, nil)
		ask(s.client, "GET", "/unironic/ready", nil)
		ask(boot, "GET", "/pxelinux.cfg/01-52-54-00-00-00-01", nil)
	}
	stopping.stop()
	requests.Wait()
	t.Logf("all answered, and the conductor stopped, after %s", time.Since(began))
	s.expect(200, "GET", "/unironic/live", nil)

	resume()
	s.insist(200, "GET", "/unironic/ready", nil)
	writing.finishWriting()
}

func TestAPausedDatabaseEndsTheWaitForMemory(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	s := newSite(t, database.URL(), sim.Config{}, "--roles", "api")
	s.serve().start()
	const path = "/v1/nodes/any/states/provision"
	// Two uploads take all the room for large bodies. They keep their pace, and never get as far as the database.
	for range 2 {
		conn, err := net.Dial("tcp", s.apiAddress)
		require.NoError(t, err)
		defer conn.Close()
		_, err = fmt.Fprintf(conn, "PUT %s HTTP/1.1\r\nHost: test\r\nContent-Length: %d\r\n\r\n%s",
			path, 64*mib, make([]byte, 16*mib))
		require.NoError(t, err)
		go func() {
			for err == nil {
				time.Sleep(time.Second)
				_, err = conn.Write(make([]byte, mib/2))
			}
		}()
	}

	resume, began := database.Pause(), time.Now()
	notJSON := make([]byte, 3*mib)
	assert.Contains(t, s.expect(503, "PUT", path, notJSON).fault(), "does not answer")
	t.Logf("answered after %s", time.Since(began))
	resume()
	s.insist(200, "GET", "/unironic/ready", nil)
}

func TestLongWorkGoesOnOnlyWhileTheServerIsAtIt(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	succeed(t, "migrate", "--database-url", url)
	locker, watcher := openSQLSession(t, url), openSQLSession(t, url)
	locker.run(`BEGIN; LOCK TABLE schema_migrations`)
	proxy := dbtest.NewProxy(t, url)
	launch := func(url string) []*process {
		commands := []*process{
			newProcess(t, "migrate", "--database-url", url), newProcess(t, "backup", "--database-url", url, "-"),
		}
		for _, command := range commands {
			command.launch()
		}
		return commands
	}
	healthy, silenced := launch(url), launch(proxy.URL())
	watcher.await(`(SELECT count(*) = 4 FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event_type = 'Lock' AND state_change < now() - interval '13 s')`)
	proxy.Silence(everyConnection)
	locker.run(`ROLLBACK`)

	// Behind a stuck proxy, the server keeps the migration's lock until it ends the idle session.
	for _, command := range silenced {
		await.Receive(t, command.exited)
		assert.Contains(t, command.output.String(), "does not answer", command.args[0])
	}
	proxy.Cut()
	for _, command := range healthy {
		await.Receive(t, command.exited)
		assert.Zero(t, command.command.ProcessState.ExitCode(), command.args[0])
	}
}

func TestALockedRowHoldsUpOnlyItsOwnNode(t *testing.T) {
	t.Parallel()
	s := startSite(t)
	locked, other := s.manageableHost(sim.MachineConfig{}), s.manageableHost(sim.MachineConfig{})
	reached, release := locked.stall(func(call sim.Call) bool { return call.Command == "On" })
	locked.request(202, "PUT", "/states/power", object{"target": "power on"})
	await.Receive(t, reached)
	locker := openSQLSession(t, s.databaseURL)
	locker.run(fmt.Sprintf(`BEGIN; SELECT FROM nodes WHERE uuid = '%s' FOR UPDATE`, locked.uuid))
	release(sim.Proceed)

	const clients = 40
	answers := make(chan answer, clients)
	for range clients {
		go func() {
			got, _ := s.try("PUT", locked.path("/maintenance"), object{})
			answers <- got
		}()
	}
	watcher := openSQLSession(t, s.databaseURL)
	watcher.await(someoneWaitsForALock)
	assert.Equal(t, "power on", other.power("power on").Power)
	assert.True(t, watcher.holds(`(SELECT count(*) <= 4 FROM pg_stat_activity
		WHERE datname = current_database() AND wait_event_type = 'Lock')`), "few connections wait")
	for range clients {
		got := await.Receive(t, answers)
		require.Equal(t, 503, got.status)
		assert.Contains(t, got.fault(), "locked")
	}
	locker.run(`ROLLBACK`)
	assert.Equal(t, "power on", locked.settle("manageable").Power)
}

// The role's limit on connections stands for max_connections: both give SQLSTATE 53300.
func TestClientsThatTakeEveryConnectionStarveNoConductor(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	admin := openSQLSession(t, database.URL())
	admin.run(`CREATE ROLE site LOGIN; GRANT ALL ON SCHEMA public TO site`)
	s := newSite(t, database.URL()+"&user=site", sim.Config{}, "--lease-ttl", "10s")
	s.serve().start()
	h := s.manageableHost(sim.MachineConfig{})
	reached, release := h.stall(func(call sim.Call) bool { return call.Command == "On" })
	h.request(202, "PUT", "/states/power", object{"target": "power on"})
	await.Receive(t, reached)

	locker := openSQLSession(t, database.URL())
	locker.run(`BEGIN; LOCK TABLE runbooks`)
	reading, stop := context.WithCancel(t.Context())
	var readers sync.WaitGroup
	for range 32 {
		readers.Go(func() {
			for reading.Err() == nil {
				got, err := s.try("GET", "/v1/runbooks", nil)
				assert.NoError(t, err)
				assert.Contains(t, []int{200, 503}, got.status)
			}
		})
	}
	admin.await(`(SELECT count(*) >= 10 FROM pg_locks WHERE NOT granted)`)
	admin.run(`ALTER ROLE site CONNECTION LIMIT 1; CREATE TEMP TABLE crowded AS SELECT now() AS since`)
	release(sim.Proceed)
	admin.await(`EXISTS (SELECT FROM nodes WHERE power_state = 'power on' AND target_power_state = '')`)
	admin.await(`(SELECT min(updated_at) > (SELECT since FROM crowded) + interval '4 s' FROM conductors)`)
	s.expect(200, "GET", "/unironic/ready", nil)
	stop()
	locker.run(`ROLLBACK`)
	readers.Wait()
	assert.True(t, admin.holds(`(SELECT count(*) = 1 FROM conductors)`), "it never had to register again")
}
