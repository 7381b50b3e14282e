package simulation

import (
	"context"
	"errors"

	"troupe/internal/git"
)

// The user here has one branch, and no uncommitted files.

var errOneBranch = errors.New("the simulation has only main")

func (repo) Refs(context.Context) ([]git.Ref, error)                     { return nil, errOneBranch }
func (repo) IsBranchName(context.Context, string) (bool, error)          { return false, errOneBranch }
func (repo) MakeBranch(context.Context, string, string) error            { return errOneBranch }
func (repo) InUse(context.Context, string) (string, error)               { return "", errOneBranch }
func (repo) Obstructing(context.Context, []git.Change) ([]string, error) { return nil, errOneBranch }
func (repo) Apply(string, string) error                                  { return errOneBranch }
