package store

import (
	"database/sql"
	"sync"
)

// prepared parses each query once, which for most of ours takes longer than running it. Their texts are a fixed set.
type prepared struct {
	*sql.DB
	statements sync.Map
}

func (p *prepared) Query(query string, args ...any) (*sql.Rows, error) {
	known, ok := p.statements.Load(query)
	if !ok {
		statement, err := p.Prepare(query)
		if err != nil {
			return nil, err
		}
		known, _ = p.statements.LoadOrStore(query, statement) // a twin is closed with the database
	}
	return known.(*sql.Stmt).Query(args...)
}
