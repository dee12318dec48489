package backup

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"unironic/db/connection"
)

// postgresClient is one run of a client program of PostgreSQL.
type postgresClient struct {
	name, url, folder string
	in                io.Reader
	out               io.Writer
}

// run ends the program if its connection goes silent. Only psql has input, and only pg_dump has output.
func (p postgresClient) run(ctx context.Context, args ...string) error {
	if p.folder != "" { // The URL means something only in that folder.
		return p.runWith(ctx, nil, args)
	}
	watched := &activity{in: p.in, out: p.out, last: time.Now()}
	if p.in != nil {
		p.in = watched
	} else {
		p.out = watched
	}
	return connection.RunClientProgram(ctx, p.url, connection.ClientProgram{
		OnlyReads: p.in == nil, QuietFor: watched.quietFor,
		Run: func(ctx context.Context, variables []string) error { return p.runWith(ctx, variables, args) },
	})
}

// runWith keeps the password off the command line, which other users can read.
func (p postgresClient) runWith(ctx context.Context, variables, args []string) error {
	target, err := url.Parse(strings.TrimSpace(p.url))
	if err != nil || !strings.HasPrefix(target.Scheme, "postgres") {
		return errors.New("--database-url must have the form postgres://user:password@host:5432/name")
	}
	password, _ := target.User.Password()
	if password = cmp.Or(target.Query().Get("password"), password); target.User != nil {
		target.User = url.User(target.User.Username())
	}
	// libpq refuses the pool_ settings, which are pgx's.
	target.RawQuery = strings.Join(slices.DeleteFunc(strings.Split(target.RawQuery, "&"), func(setting string) bool {
		return strings.HasPrefix(setting, "pool_") || strings.HasPrefix(setting, "password=")
	}), "&")

	var stderr bytes.Buffer
	command := exec.CommandContext(ctx, p.name, append(args, "--no-password", "--dbname="+target.String())...)
	command.Dir, command.Stdin, command.Stdout, command.Stderr = p.folder, p.in, p.out, &stderr
	command.Env = append(os.Environ(), variables...)
	if password != "" {
		command.Env = append(command.Env, "PGPASSWORD="+password)
	}
	if err := command.Run(); errors.Is(err, exec.ErrNotFound) {
		return fmt.Errorf("%s is not on PATH: install PostgreSQL's client programs", p.name)
	} else if err != nil {
		return fmt.Errorf("%s: %w: %s", p.name, err, bytes.TrimSpace(stderr.Bytes()))
	}
	return nil
}
