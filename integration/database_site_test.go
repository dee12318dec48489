package integration

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/dbtest"
	"unironic/drivers/sim"
	"unironic/integration/await"
)

const siteKey = "a key for the tests and nothing else\n"

func requireInstalled(t *testing.T, debianPackage string, err error) {
	t.Helper()
	if err != nil {
		require.Empty(t, os.Getenv("CI"), "install the Debian package %s: %v", debianPackage, err)
		t.Skipf("needs the Debian package %s", debianPackage)
	}
}

// behindPgBouncer returns the URL of a database through a real pooler.
func behindPgBouncer(t *testing.T, url string, settings ...string) string {
	t.Helper()
	program, err := exec.LookPath("pgbouncer")
	if err != nil {
		program, err = exec.LookPath("/usr/sbin/pgbouncer")
	}
	requireInstalled(t, "pgbouncer", err)
	// It refuses to run as root, and only root can reach the server's socket.
	target, err := pgconn.ParseConfig(dbtest.NewProxy(t, url).URL())
	require.NoError(t, err)
	folder, err := os.MkdirTemp("", "pgbouncer-") //nolint:usetesting // t.TempDir is closed to other users
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, os.RemoveAll(folder)) })
	require.NoError(t, os.Chmod(folder, 0o777))
	login := "user=" + target.User
	if target.Password != "" {
		login += " password=" + target.Password
	}
	config := fmt.Sprintf("[databases]\npooled = host=%s port=%d dbname=%s %s\n"+
		"[pgbouncer]\nunix_socket_dir = %s\nlisten_port = 6432\nauth_type = any\n%s\n",
		target.Host, target.Port, target.Database, login, folder, strings.Join(settings, "\n"))
	require.NoError(t, os.WriteFile(filepath.Join(folder, "pgbouncer.ini"), []byte(config), 0o644))
	var log output
	pooler := exec.CommandContext(t.Context(), program, "pgbouncer.ini")
	pooler.Dir, pooler.Stderr = folder, &log
	if os.Geteuid() == 0 {
		pooler.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: 65534, Gid: 65534}}
	}
	require.NoError(t, pooler.Start())
	t.Cleanup(func() {
		_ = pooler.Wait()
		assert.NotContains(t, log.String(), "cancel request", "some releases of PgBouncer crash on those")
	})
	await.Until(t, func() error { return await.Check(strings.Contains(log.String(), "process up"), "%s", &log) })
	return "postgres://" + target.User + "@/pooled?port=6432&host=" + folder
}

func TestAPoolerThatSharesSessionsIsRefusedByName(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	for _, settings := range [][]string{
		{"pool_mode = transaction"},
		{"pool_mode = transaction", "default_pool_size = 1"},
		{"pool_mode = transaction", "min_pool_size = 3", "server_round_robin = 1"},
		{"pool_mode = statement"},
	} {
		pooled := behindPgBouncer(t, url, settings...)
		for _, command := range [][]string{
			{"serve", "--listen", "127.0.0.1:0", "--boot-listen", "127.0.0.1:0", "--data-dir", t.TempDir()},
			{"backup", "-"},
		} {
			assert.Contains(t, newProcess(t, append(command, "--database-url", pooled)...).refusal(),
				"pooler in transaction or statement mode", "%s with %s", command[0], settings)
		}
	}
}

func TestRekeyTellsProcessesFromAPoolersIdleConnections(t *testing.T) {
	t.Parallel()
	eachRelease(t, func(t *testing.T, release build) {
		url := dbtest.URL(t)
		pooled, newKey := behindPgBouncer(t, url, "pool_mode = session"), writeFile(t, "the next key of the tests")
		s := newSite(t, pooled, sim.Config{})
		rekey := []string{
			"rekey", "--database-url", pooled, "--secret-key-file", writeFile(t, siteKey), "--new-secret-key-file", newKey,
		}
		refused := func() { assert.Contains(t, newProcess(t, rekey...).refusal(), "stop every unironic process") }

		old := release.process(s.serve("--roles", "boot")).start()
		refused()
		old.stop()
		serve := s.serve().start()
		writing := s.writingHost()
		serve.signal(syscall.SIGSTOP)
		refused()
		serve.stop()

		require.True(t, openSQLSession(t, url).holds(`EXISTS (SELECT FROM pg_stat_activity
			WHERE datname = current_database() AND pid <> pg_backend_pid())`), "the pooler keeps its connections")
		succeed(t, rekey...)
		s.serve("--secret-key-file", newKey).start()
		writing.finishWriting()
	})
}

func TestAnotherEncodingIsRefusedByNameAndCanBeMoved(t *testing.T) {
	t.Parallel()
	database := dbtest.NewServer(t)
	admin := openSQLSession(t, database.URL())
	for _, encoding := range []string{"LATIN1", "SQL_ASCII"} {
		name := strings.ToLower(encoding)
		admin.run(fmt.Sprintf(`CREATE DATABASE %s ENCODING '%s' TEMPLATE template0`, name, encoding))
		url := database.URL() + "&dbname=" + name
		assert.Contains(t, newSite(t, url, sim.Config{}).serve().refusal(), "encoding is "+encoding)
		old := openSQLSession(t, url)
		assert.True(t, old.holds(`to_regclass('schema_migrations') IS NULL`), "nothing was made in it")
		old.run(`CREATE TABLE notes AS SELECT 'Größe' AS note`)
		assert.Contains(t, succeed(t, "backup", "--database-url", url, "-"), "Größe")
	}
}

func TestTheSitesDefaultsForSessionsChangeNothing(t *testing.T) {
	t.Parallel()
	_, err := os.Stat("/usr/lib/locale/de_DE.utf8")
	requireInstalled(t, "locales-all", err)
	database := dbtest.NewServer(t)
	admin := openSQLSession(t, database.URL())
	admin.run(`CREATE DATABASE site TEMPLATE template0 LOCALE 'de_DE.utf8'`)
	url := database.URL() + "&dbname=site"
	openSQLSession(t, url).run(`CREATE SCHEMA metal`)
	for _, setting := range []string{
		`lc_messages = 'de_DE.utf8'`, `DateStyle = 'German'`, `IntervalStyle = 'sql_standard'`,
		`TimeZone = 'Asia/Kathmandu'`, `client_encoding = 'LATIN1'`, `default_transaction_isolation = 'serializable'`,
		`search_path = metal`, `standard_conforming_strings = off`, `bytea_output = 'escape'`,
		`statement_timeout = '3s'`, `idle_session_timeout = '3s'`, `synchronous_commit = off`,
	} {
		admin.run(`ALTER DATABASE site SET ` + setting)
	}
	require.ErrorContains(t, dbtest.Exec(t, url, `SELECT 1/0`), "Division durch Null")
	s := newSite(t, url, sim.Config{})
	s.serve().start()

	const text = `Größe \ 日本`
	body := object{"driver": "fake-hardware", "name": "taken", "description": text}
	assert.Contains(t, string(s.expect(201, "POST", "/v1/nodes", body).body), "日本")
	assert.Equal(t, "One of the nodes already has name taken.", s.expect(409, "POST", "/v1/nodes", body).fault())
	// Under serializable, writers that wait for one row would fail.
	each(make([]int, 20), func(int) {
		_, err := s.check(200, "PATCH", "/v1/nodes/taken", []object{{"op": "add", "path": "/extra/a", "value": t.Name()}})
		assert.NoError(t, err)
	})
	h := s.activeHost(sim.MachineConfig{})
	s.expect(409, "POST", "/v1/ports", object{"node_uuid": h.uuid, "address": h.portAddresses()[0]})
	assert.Contains(t, succeed(t, "backup", "--database-url", url, "-"), "日本")
}

func TestReadyMeansThatTheSchemaIsOurs(t *testing.T) {
	t.Parallel()
	metrics := freeAddress(t)
	s := newSite(t, dbtest.URL(t), sim.Config{}, "--lease-ttl", "4s")
	processes := []*process{s.front().start(), s.conductor("alone", "--metrics-listen", metrics).start()}
	conductor := newClient(t, "http://"+metrics)
	h := s.manageableHost(sim.MachineConfig{})
	backup := filepath.Join(t.TempDir(), "backup.sql")
	succeed(t, "backup", "--database-url", s.databaseURL, backup)
	notReady := func(cause string, live int) {
		for _, process := range []*client{s.client, conductor} {
			process.awaitRefusal("GET", "/unironic/ready", nil, cause)
			process.expect(live, "GET", "/unironic/live", nil)
		}
	}

	s.sql(`UPDATE schema_migrations SET version = version + 1`)
	const warning = "schema is newer than this release"
	for _, older := range processes {
		await.Until(t, func() error { return await.Check(strings.Contains(older.output.String(), warning), "no warning") })
	}
	s.expect(200, "GET", "/unironic/ready", nil)
	conductor.expect(200, "GET", "/unironic/ready", nil)
	s.expect(200, "GET", "/v1/nodes", nil)

	s.sql(`UPDATE schema_migrations SET version = version - 2`)
	notReady("unironic migrate", 503)
	s.awaitRefusal("GET", "/v1/nodes", nil, "unironic migrate")

	s.sql(`DROP SCHEMA public CASCADE; CREATE SCHEMA public`)
	notReady("came back empty", 503)
	s.awaitRefusal("POST", "/v1/nodes", fakeNodeBody, "came back empty")

	succeed(t, "restore", "--database-url", s.databaseURL, "--secret-key-file", writeFile(t, siteKey), backup)
	for _, process := range []*client{s.client, conductor} {
		process.insist(200, "GET", "/unironic/ready", nil)
		process.expect(200, "GET", "/unironic/live", nil)
	}
	assert.Equal(t, "power on", h.power("power on").Power)
	for _, older := range processes {
		assert.Equal(t, 1, strings.Count(older.output.String(), warning))
	}
}

func TestAConductorThatCannotRegisterIsNotReady(t *testing.T) {
	t.Parallel()
	s := startSite(t, "--lease-ttl", "3s")
	s.sql(`ALTER TABLE conductors ADD CONSTRAINT none_new CHECK (name = '') NOT VALID`)
	s.awaitRefusal("GET", "/unironic/ready", nil, "not registered")
	s.sql(`ALTER TABLE conductors DROP CONSTRAINT none_new`)
	s.insist(200, "GET", "/unironic/ready", nil)
}

func TestADatabaseWhoseTablesCannotGrowIsNotReady(t *testing.T) {
	t.Parallel()
	disk := dbtest.SmallDisk(t, 128<<20)
	s := newSite(t, "", sim.Config{}, "--data-dir", disk.Dir, "--roles", "api,conductor")
	s.serve().start()
	disk.Fill(0)
	s.awaitRefusal("POST", "/v1/nodes", fakeNodeBody, "disk is full")
	s.awaitRefusal("GET", "/unironic/ready", nil, "disk is full")
	s.expect(200, "GET", "/unironic/live", nil)

	disk.Unfill()
	s.insist(200, "GET", "/unironic/ready", nil)
	s.insist(201, "POST", "/v1/nodes", fakeNodeBody)
}
