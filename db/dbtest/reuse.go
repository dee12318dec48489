package dbtest

import (
	"sync"
	"testing"
)

// idle holds the databases of tests that have ended. Emptying one is cheaper than dropping it and making another.
var idle struct {
	sync.Mutex
	urls []string
}

// emptyDatabase switches foreign keys off, so that the order of the tables does not matter.
const emptyDatabase = `DO $$
	DECLARE name text;
	BEGIN
		SET LOCAL session_replication_role = replica;
		FOR name IN SELECT tablename FROM pg_tables WHERE schemaname = 'public' AND tablename <> 'schema_migrations'
		LOOP
			EXECUTE format('DELETE FROM %I', name);
		END LOOP;
		PERFORM setval(oid, 1, false) FROM pg_class WHERE relkind = 'S';
		UPDATE test_clock.reading SET at = ` + clockStart + `;
	END $$`

func idleDatabase(t testing.TB) (url string) {
	idle.Lock()
	defer idle.Unlock()
	if len(idle.urls) == 0 {
		return urlOf(createDatabase(t, clockTemplate)) + clockSearchPath
	}
	url, idle.urls = idle.urls[0], idle.urls[1:]
	return url
}
