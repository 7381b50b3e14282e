package store

import (
	"embed"
	"fmt"
	"io/fs"
)

//go:embed migrations/*.sql
var migrations embed.FS

// migrate applies the migrations that the store lacks. PRAGMA user_version counts those that it has.
func (s *Store) migrate() error {
	names, err := fs.Glob(migrations, "migrations/*.sql")
	if err != nil {
		return err
	}
	var version int
	if err := s.synced.QueryRow(`PRAGMA user_version`).Scan(&version); err != nil {
		return err
	}
	if version > len(names) {
		return fmt.Errorf("a newer troupe wrote it (schema %d; this one knows %d); upgrade troupe", version, len(names))
	}
	if version == len(names) {
		return nil
	}
	if _, err := s.synced.Exec(`PRAGMA journal_mode = WAL`); err != nil {
		return err
	}
	return s.write(s.synced, func(tx *database) error {
		for _, name := range names[version:] {
			script, err := migrations.ReadFile(name)
			if err != nil {
				return err
			}
			if _, err := tx.Exec(string(script)); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
		_, err := tx.Exec(fmt.Sprintf(`PRAGMA user_version = %d`, len(names)))
		return err
	})
}
