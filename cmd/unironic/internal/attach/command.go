// Package attach holds the console command. What a machine prints is filtered before it reaches the terminal, and
// input is never kept for a later connection.
package attach

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"unironic/cmd/unironic/internal/apiflags"
	"unironic/internal/terminal"
)

// Command returns the console command.
func Command(version string) *cobra.Command {
	server := apiflags.Flags{UserAgent: "unironic-console/" + version}
	var linger time.Duration
	command := &cobra.Command{
		Use:   "console NODE",
		Short: "Watch a node's serial console, and type at it",
		Long: "Watch a node's serial console, and type at it. NODE is a name or a UUID. Leave with Ctrl+].\n\n" +
			"Piped input is typed once the console is connected, with Enter for each line's end.\n" +
			"With empty input it watches until interrupted. It logs in as explain does.",
		Example: "  unironic console worker-3\n" +
			"  echo 'uname -a' | unironic console worker-3\n" +
			"  unironic console worker-3 </dev/null >worker-3.log",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 || strings.TrimSpace(args[0]) == "" {
				return errors.New("give one node's name or UUID")
			}
			return nil
		},
		ValidArgsFunction: server.CompleteNode,
		RunE: func(command *cobra.Command, args []string) error {
			if linger <= 0 {
				return errors.New("--linger: give a time above zero, such as 10s")
			}
			api, err := server.Connect(command.ErrOrStderr())
			if err != nil {
				return err
			}
			defer api.Close()
			s := &session{
				api: api, node: strings.TrimSpace(args[0]), linger: linger,
				in: command.InOrStdin(), out: command.OutOrStdout(), notices: command.ErrOrStderr(),
			}
			return s.runOnTerminal(command.Context())
		},
	}
	server.Add(command.Flags())
	command.Flags().DurationVar(&linger, "linger", 3*time.Second,
		"after piped input, leave once the console has been quiet for this `DURATION`")
	return command
}

// runOnTerminal leaves the terminal as it found it, however the session ends.
func (s *session) runOnTerminal(ctx context.Context) error {
	ctx, stop := signal.NotifyContext(ctx, syscall.SIGHUP, syscall.SIGQUIT)
	defer stop()
	signal.Ignore(syscall.SIGPIPE)

	if keyboard, ok := asTerminal(s.in); ok {
		before, err := term.MakeRaw(keyboard)
		if err != nil {
			return fmt.Errorf("put the terminal in raw mode: %w", err)
		}
		defer func() { _ = term.Restore(keyboard, before) }()
		s.interactive = true
	}
	_, s.noticesOnTerminal = asTerminal(s.notices)
	err := s.run(ctx)
	// Output that is piped, as to tee, may still end on the terminal.
	for _, stream := range []io.Writer{s.out, s.notices} {
		if _, ok := asTerminal(stream); ok && s.printed.Load() {
			fmt.Fprint(stream, terminal.Reset, "\r\n")
			break
		}
	}
	return err
}

// asTerminal takes a reader or a writer.
func asTerminal(stream any) (descriptor int, ok bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}
