package db_test

import (
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db"
	"unironic/db/dbtest"
	"unironic/db/seal"
)

func keyOf(t *testing.T, name string) *seal.Key {
	key, err := seal.NewKey([]byte(name + ", a key for the tests"))
	require.NoError(t, err)
	return key
}

// secretsEverywhere is a database with a value in every column that may be sealed. It takes the
// columns from the schema, so that one added later is covered.
type secretsEverywhere struct {
	t       *testing.T
	url     string
	columns []struct{ Table, Column string }
}

func newSecretsEverywhere(t *testing.T, key *seal.Key) *secretsEverywhere {
	s := &secretsEverywhere{t: t, url: dbtest.URL(t)}
	require.NoError(t, db.Migrate(t.Context(), s.url))
	conn := s.connect()
	defer conn.Close(t.Context())
	rows, _ := conn.Query(t.Context(), `
		SELECT table_name::text, column_name::text FROM information_schema.columns
		WHERE table_schema = current_schema() AND data_type = 'bytea' AND column_name <> 'secret_hash'`)
	var err error
	s.columns, err = pgx.CollectRows(rows, pgx.RowToStructByPos[struct{ Table, Column string }])
	require.NoError(t, err)
	require.GreaterOrEqual(t, len(s.columns), 15)
	tables := map[string]bool{"key_check": true}
	for _, c := range s.columns {
		if !tables[c.Table] {
			// The same columns, free of the constraints that a made-up row would break.
			_, err := conn.Exec(t.Context(), `ALTER TABLE `+c.Table+` RENAME TO real_`+c.Table+
				`; CREATE TABLE `+c.Table+` AS TABLE real_`+c.Table)
			require.NoError(t, err)
			tables[c.Table] = true
		}
		_, err := conn.Exec(t.Context(), `INSERT INTO `+c.Table+` (`+c.Column+`) VALUES ($1)`,
			key.Seal([]byte(c.Column)))
		require.NoError(t, err)
	}
	return s
}

func (s *secretsEverywhere) connect() *pgx.Conn {
	conn, err := pgx.Connect(s.t.Context(), s.url)
	require.NoError(s.t, err)
	return conn
}

func (s *secretsEverywhere) requireSealedWith(key *seal.Key) {
	conn := s.connect()
	defer conn.Close(s.t.Context())
	for _, c := range s.columns {
		var sealed []byte
		require.NoError(s.t, conn.QueryRow(s.t.Context(), `SELECT `+c.Column+` FROM `+c.Table+` WHERE `+c.Column+
			` IS NOT NULL LIMIT 1`).Scan(&sealed))
		plain, err := key.Open(sealed)
		require.NoError(s.t, err, "is %v in sealedColumns?", c)
		require.Equal(s.t, c.Column, string(plain))
		require.NotContains(s.t, string(sealed), c.Column, "is %v in sealedColumns?", c)
	}
}

func TestRekeyReachesEverySealedColumn(t *testing.T) {
	t.Parallel()
	first, second := keyOf(t, "first"), keyOf(t, "second")
	s := newSecretsEverywhere(t, nil)
	for _, step := range []struct{ from, to *seal.Key }{{nil, first}, {first, second}, {first, second}} {
		count, err := db.Rekey(t.Context(), s.url, step.from, step.to)
		require.NoError(t, err)
		s.requireSealedWith(step.to)
		assert.Equal(t, len(s.columns), count)
	}
	_, err := db.Open(t.Context(), db.Config{URL: s.url, Key: first})
	assert.ErrorIs(t, err, seal.ErrWrongKey)
}

func TestARekeyThatFailsChangesNothing(t *testing.T) {
	t.Parallel()
	first, second := keyOf(t, "first"), keyOf(t, "second")
	s := newSecretsEverywhere(t, first)
	_, err := db.Rekey(t.Context(), s.url, keyOf(t, "wrong"), second)
	require.ErrorIs(t, err, seal.ErrWrongKey)
	require.ErrorContains(t, err, "nothing was changed: key_check.sealed")
	s.requireSealedWith(first)
}

func TestRekeyLeavesADamagedValueAsItIs(t *testing.T) {
	t.Parallel()
	first, second := keyOf(t, "first"), keyOf(t, "second")
	s := newSecretsEverywhere(t, first)
	require.NoError(t, dbtest.Exec(t, s.url, `INSERT INTO boots (token) VALUES ('\x01dead'), ('\xff')`))
	count, err := db.Rekey(t.Context(), s.url, first, second)
	require.NoError(t, err)
	assert.Equal(t, len(s.columns), count)
	require.NoError(t, dbtest.Exec(t, s.url, `DELETE FROM boots WHERE token IN ('\x01dead', '\xff')`))
	s.requireSealedWith(second)
}

func TestRekeyRefusesADatabaseInUse(t *testing.T) {
	t.Parallel()
	url := dbtest.URL(t)
	store, err := db.Open(t.Context(), db.Config{URL: url})
	require.NoError(t, err)
	defer store.Close()
	_, err = db.Rekey(t.Context(), url, nil, keyOf(t, "first"))
	require.ErrorContains(t, err, "stop every unironic process")
	assert.NoError(t, store.Check(t.Context()))
}
