package shims

import "embed"

// OMP is the oh-my-pi extension.
//
//go:embed omp/*.mjs common/*.mjs
var OMP embed.FS

// OMPLoader is the one file that is installed in oh-my-pi. It has the troupe program unpack the rest.
//
//go:embed omp/loader.mjs
var OMPLoader string
