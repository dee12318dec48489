package connection

import (
	"context"
	"errors"
	"net"
	"testing"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestTheAddressThatLastAnsweredIsDialledFirst(t *testing.T) {
	t.Parallel()
	config, err := pgconn.ParseConfig("postgres://user@first:1,second:2/name?sslmode=disable")
	require.NoError(t, err)
	config.LookupFunc = func(_ context.Context, name string) ([]string, error) {
		return map[string][]string{"first": {"127.0.0.1"}, "second": {"127.0.0.2", "127.0.0.3"}}[name], nil
	}
	var dialled []string
	config.DialFunc = func(_ context.Context, _, address string) (net.Conn, error) {
		dialled = append(dialled, address)
		return nil, errors.New("refused")
	}
	var order hostOrder
	order.last.Store(&acceptedHost{named: "second:2", ip: "127.0.0.3"})
	order.apply(config)
	_, err = pgconn.ConnectConfig(t.Context(), config)
	require.Error(t, err)
	assert.Equal(t, []string{"127.0.0.3:2", "127.0.0.2:2", "127.0.0.1:1"}, dialled)
}
