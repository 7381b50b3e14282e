package store

import (
	"reflect"
	"testing"

	"troupe/internal/run"
)

// Without a tag, renaming a field would lose what users have stored in it.
func TestEveryFieldOfAStoredStructHasATag(t *testing.T) {
	var check func(reflect.Type)
	check = func(stored reflect.Type) {
		switch stored.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			check(stored.Elem())
		case reflect.Struct:
			for field := range stored.Fields() {
				tag := field.Tag.Get("json")
				if !field.IsExported() || tag == "-" {
					continue
				}
				if !field.Anonymous && (tag == "" || tag[0] == ',') {
					t.Errorf("%s.%s has no name in a json tag", stored, field.Name)
				}
				check(field.Type)
			}
		default:
		}
	}
	for _, stored := range []any{run.Spec{}, run.Envelope{}, Progress{}, Merge{}, Worktree{}} {
		check(reflect.TypeOf(stored))
	}
}
