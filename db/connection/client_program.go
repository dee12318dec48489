package connection

import (
	"context"
	"os"
	"slices"
	"strconv"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgconn"
)

// ClientProgram is a run of pg_dump or psql.
type ClientProgram struct {
	// OnlyReads lets it use a standby, if that is the URL's only host.
	OnlyReads bool
	// QuietFor says how long it has neither taken input nor given output, though it could have.
	QuietFor func() time.Duration
	// Run adds the variables to its environment, and kills it when ctx ends.
	Run func(ctx context.Context, variables []string) error
}

// RunClientProgram has a program choose its server as unironic does, and ends it if its connection goes silent.
func RunClientProgram(ctx context.Context, url string, program ClientProgram) error {
	c, err := newConnector(url)
	if err != nil {
		return err
	}
	server := &c.config.ConnConfig.Config
	name := server.RuntimeParams["application_name"]
	if name == ApplicationName {
		name += "-" + uuid.NewString()
	}
	variables := []string{"PGAPPNAME=" + name}
	if os.Getenv("PGCONNECT_TIMEOUT") == "" {
		variables = append(variables, "PGCONNECT_TIMEOUT="+strconv.Itoa(int(connectTimeout.Seconds())))
	}
	severalHosts := slices.ContainsFunc(server.Fallbacks, func(other *pgconn.FallbackConfig) bool {
		return other.Host != server.Host || other.Port != server.Port
	})
	switch {
	case choosesSessionKind(url):
	case program.OnlyReads && !severalHosts:
		server.ValidateConnect = nil
	default:
		variables = append(variables, "PGTARGETSESSIONATTRS=read-write")
	}
	// Through a pooler that shares sessions, the program's settings would reach other clients.
	encoding, err := c.examine(ctx)
	if err != nil {
		return err
	}
	if encoding != "UTF8" {
		encoding = "SQL_ASCII" // No conversion: the first release stored UTF-8 whatever the database's encoding.
	}
	running, kill := context.WithCancel(ctx)
	defer kill()
	watched := longWork{name: name, quietFor: program.QuietFor, cut: kill}
	return c.superviseWork(ctx, watched, func() error {
		return program.Run(running, append(variables, "PGCLIENTENCODING="+encoding))
	})
}
