package db

import (
	"context"
	"strconv"
	"strings"
)

// Consoles have channels of their own: an earlier release takes any signal on signalChannel for work that is due.
const (
	consoleChannel = "unironic_console"
	viewerChannel  = "unironic_console_viewers"
)

// ConsoleNews is what a signal says of one node's console.
type ConsoleNews string

const (
	// ConsoleChanged says that its viewers, its recording or its BMC have changed.
	ConsoleChanged ConsoleNews = "console changed"
	// ConsoleInput says that somebody has typed.
	ConsoleInput ConsoleNews = "console input"
)

func consoleSignal(news ConsoleNews, nodeID int64) Signal {
	return Signal(string(news) + ":" + strconv.FormatInt(nodeID, 10))
}

// Console takes a signal about a console apart. For any other signal, ok is false.
func (s Signal) Console() (news ConsoleNews, nodeID int64, ok bool) {
	kind, number, _ := strings.Cut(string(s), ":")
	nodeID, err := strconv.ParseInt(number, 10, 64)
	return ConsoleNews(kind), nodeID, err == nil
}

func (s Signal) channel() string {
	if _, _, ok := s.Console(); ok {
		return consoleChannel
	}
	return signalChannel
}

// ListenAsViewer names the nodes whose consoles have new output or a new status, until ctx ends. After it has
// connected it names node 0, which stands for all.
func (s *Store) ListenAsViewer(ctx context.Context, heard func(nodeID int64)) {
	s.listen(ctx, `LISTEN `+viewerChannel, func(signal Signal) {
		nodeID, _ := strconv.ParseInt(string(signal), 10, 64)
		heard(nodeID)
	})
}

// forConsole runs do when its turn comes. Consoles use only a few of a pool's connections at once, so that no amount of
// output keeps plans or requests waiting.
func (s *Store) forConsole(ctx context.Context, do func() error) error {
	select {
	case s.consoleTurns <- struct{}{}:
		defer func() { <-s.consoleTurns }()
		return do()
	case <-ctx.Done():
		return ctx.Err()
	}
}

func newConsoleTurns(poolSize int32) chan struct{} { return make(chan struct{}, max(poolSize/3, 1)) }
