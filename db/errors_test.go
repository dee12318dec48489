package db

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/jackc/pgerrcode"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"unironic/db/model"
)

func TestADuplicateIsAConflictInAnyLanguage(t *testing.T) {
	t.Parallel()
	random, letters := rand.New(rand.NewPCG(1, 2)), []rune("a(=) »\n日,")
	for range 500 {
		name := make([]rune, random.IntN(12))
		for i := range name {
			name[i] = letters[random.IntN(len(letters))]
		}
		for _, detail := range []string{
			"Key (name)=(%s) already exists.", "Schlüssel »(name)=(%s)« existiert bereits.", "(name)=(%s) 키가 이미 있습니다.",
		} {
			err := translate(&pgconn.PgError{
				Code: pgerrcode.UniqueViolation, TableName: "nodes", Detail: fmt.Sprintf(detail, string(name)),
			})
			require.Equal(t, model.Refuse(model.Conflict, "One of the nodes already has name %s.", string(name)), err)
		}
	}
}

func TestADuplicateWithoutDetailIsNamedByItsConstraint(t *testing.T) {
	t.Parallel()
	err := translate(&pgconn.PgError{
		Code: pgerrcode.UniqueViolation, TableName: "nodes", ConstraintName: "nodes_instance_uuid_unique",
	})
	assert.Equal(t, model.Refuse(model.Conflict, "One of the nodes already has that instance_uuid."), err)
}

func TestAnOutageTellsClientsItsKindAndNotTheServersWords(t *testing.T) {
	t.Parallel()
	for code, want := range map[string]string{
		"25006": "read-only", "53100": "disk is full", "53300": "no connection to spare", "55P03": "locked",
		"42P01": "tables are missing", "42703": "schema", "42501": "privilege", "57P05": "", "58030": "", "40P01": "",
	} {
		refusal, ok := errors.AsType[*model.Refusal](translate(&pgconn.PgError{Code: code, Message: "at db1.internal"}))
		require.True(t, ok, code)
		assert.Equal(t, model.Unavailable, refusal.Kind, code)
		assert.Contains(t, refusal.Text, want)
		assert.NotContains(t, refusal.Text, "db1")
	}
	ours := &pgconn.PgError{Code: pgerrcode.SyntaxError}
	assert.Same(t, ours, translate(ours), "a mistake of ours is no outage")
	assert.NotErrorIs(t, translate(context.DeadlineExceeded), context.DeadlineExceeded, "a step would blame the BMC")
}
