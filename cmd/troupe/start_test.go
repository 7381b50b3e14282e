package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"strings"
	"testing"
)

// troupe starts in front of each command of each worker.
func TestNoPatternIsCompiledAtTheStart(t *testing.T) {
	files, _ := filepath.Glob("../../internal/*/*.go") // the pattern is valid
	if len(files) == 0 {
		t.Fatal("there are no sources")
	}
	positions := token.NewFileSet()
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		parsed, err := parser.ParseFile(positions, file, nil, parser.SkipObjectResolution)
		if err != nil {
			t.Fatal(err)
		}
		ast.Inspect(parsed, func(node ast.Node) bool {
			switch node := node.(type) {
			case *ast.FuncLit:
				return false
			case *ast.FuncDecl:
				return node.Name.Name == "init"
			case *ast.SelectorExpr:
				if node.Sel.Name == "MustCompile" {
					t.Errorf("%s: use lazy.Regexp", positions.Position(node.Pos()))
				}
			}
			return true
		})
	}
}
