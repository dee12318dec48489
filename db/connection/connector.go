package connection

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultConnections = 16
	// ApplicationName is what the server knows our connections by, unless the URL says otherwise.
	ApplicationName = "unironic"
	// connectTimeout is for each host of the URL.
	connectTimeout = 4 * time.Second
	// idleSessionLimit has the server end connections that we have given up, as behind a stuck proxy.
	idleSessionLimit = 2 * time.Minute
	// unreadLimit does so for one that is stuck sending to us, which is not idle and may hold locks.
	unreadLimit = 15 * time.Second
)

// Connector makes every connection to one database, pooled or not.
type Connector struct {
	config *pgxpool.Config
	hosts  hostOrder
	// DiskFullAt is when the server last said that its disk is full. Whoever finds that it has room again clears it.
	DiskFullAt atomic.Pointer[time.Time]
	// Admit is the check of each new connection of a guarded pool. Set it before making one.
	Admit pgconn.ValidateConnectFunc
	// admissions counts the calls of Readmit.
	admissions atomic.Int64
}

func newConnector(url string) (*Connector, error) {
	config, err := pgxpool.ParseConfig(strings.TrimSpace(url))
	if err != nil {
		// pgx's message repeats the URL, and cannot hide the password of one that it cannot parse.
		return nil, errors.New("the database URL is not valid; its form is postgres://user:password@host:5432/name, " +
			"with special characters in the password percent-encoded")
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultConnections
	}
	// Each connection is a PostgreSQL process of several MiB.
	config.MaxConnIdleTime, config.HealthCheckPeriod = 20*time.Second, 10*time.Second

	c, server := &Connector{config: config}, config.ConnConfig
	if server.ValidateConnect == nil && !choosesSessionKind(url) {
		server.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	}
	if server.RuntimeParams["application_name"] == "" {
		server.RuntimeParams["application_name"] = ApplicationName
	}
	server.DescriptionCacheCapacity = max(server.DescriptionCacheCapacity, 1) // Some queries ask for that cache.
	server.OnPgError = c.survivesError
	return c, nil
}

// MaxConns is the URL's pool_max_conns.
func (c *Connector) MaxConns() int32 { return c.config.MaxConns }

// Readmit has the guarded pools replace their connections before they next use one.
func (c *Connector) Readmit() { c.admissions.Add(1) }

func choosesSessionKind(url string) bool {
	return strings.Contains(url, "target_session_attrs") || os.Getenv("PGTARGETSESSIONATTRS") != ""
}

// survivesError says whether a connection is still of use. pgx's own test reads the severity in the server's language.
func (c *Connector) survivesError(_ *pgconn.PgConn, err *pgconn.PgError) bool {
	if err.Code == pgerrcode.DiskFull {
		c.DiskFullAt.Store(new(time.Now()))
	}
	severity := cmp.Or(err.SeverityUnlocalized, err.Severity)
	return severity != "FATAL" && severity != "PANIC" && err.Code != pgerrcode.ReadOnlySQLTransaction
}

// aim readies a copy of the config to make one connection, which is cut when open ends.
func (c *Connector) aim(open context.Context, config *pgx.ConnConfig, limits Limits) {
	config.ConnectTimeout = cmp.Or(config.ConnectTimeout, min(connectTimeout, limits.Silence))
	config.DialFunc = dialSockets(open, config.DialFunc)
	cancelOnlyDirectly(&config.Config)
	c.hosts.apply(&config.Config)
}

// prepare runs on every connection before its first use. It sets all that our SQL relies on, whatever the site's
// defaults are. A pooler would refuse these settings as parameters of the login.
func (c *Connector) prepare(ctx context.Context, conn *pgx.Conn, limits Limits) error {
	ctx, cancel := context.WithTimeout(ctx, limits.Silence)
	defer cancel()
	// A server skips the settings that came after its version.
	const configure = `
		SELECT pg_backend_pid(), set_config(name, value, false) FROM (VALUES
			('statement_timeout', '0'), ('transaction_timeout', '0'), ('lock_timeout', $1),
			('idle_in_transaction_session_timeout', $2), ('idle_session_timeout', $3),
			('tcp_user_timeout', $4),
			('default_transaction_isolation', 'read committed'),
			('synchronous_commit', replace(current_setting('synchronous_commit'), 'off', 'on')),
			('client_encoding', 'UTF8'), ('DateStyle', 'ISO, MDY'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'),
			('standard_conforming_strings', 'on'), ('bytea_output', 'hex'), ('array_nulls', 'on'), ('jit', 'off')
		) AS settings (name, value) WHERE current_setting(name, true) IS NOT NULL`
	values := [][]byte{
		milliseconds(limits.lock), milliseconds(limits.idleTransaction), milliseconds(idleSessionLimit),
		milliseconds(unreadLimit),
	}
	result := conn.PgConn().ExecParams(ctx, configure, values, nil, nil, nil).Read()
	if result.Err != nil {
		return fmt.Errorf("configure the session: %w", result.Err)
	}
	socketOf(conn.PgConn()).direct.Store(string(result.Rows[0][0]) == strconv.FormatUint(uint64(conn.PgConn().PID()), 10))
	return nil
}

func milliseconds(length time.Duration) []byte {
	return strconv.AppendInt(nil, length.Milliseconds(), 10)
}

// dial makes a connection that is not prepared, and so leaves nothing behind in a pooler. It is cut when ctx ends.
func (c *Connector) dial(ctx context.Context, limits Limits) (*pgx.Conn, error) {
	config := c.config.ConnConfig.Copy()
	c.aim(ctx, config, limits)
	conn, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return conn, nil
}

// Connect makes a connection outside the pools. It is cut when ctx ends.
func (c *Connector) Connect(ctx context.Context, limits Limits) (*pgx.Conn, error) {
	conn, err := c.dial(ctx, limits)
	if err != nil {
		return nil, err
	}
	if err := c.prepare(ctx, conn, limits); err != nil {
		HangUp(ctx, conn)
		return nil, fmt.Errorf("connect to the database: %w", err)
	}
	return conn, nil
}

// HangUp closes a connection without waiting long, even if ctx has ended.
func HangUp(ctx context.Context, conn *pgx.Conn) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), CloseTimeout)
	defer cancel()
	_ = conn.Close(ctx)
}
