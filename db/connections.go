package db

// ownConnections is at least what a process opens beside those of pool_max_conns.
const ownConnections = 4

// MaxConnections is how many connections to the database a process with this store may have at once.
func (s *Store) MaxConnections() int { return int(s.connector.config.MaxConns) + ownConnections }
