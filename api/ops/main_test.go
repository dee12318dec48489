package ops_test

import (
	"os"
	"testing"

	"unironic/db/dbtest"
	"unironic/db/model"
)

func TestMain(m *testing.M) { os.Exit(dbtest.Main(m)) }

type obj = model.Object
