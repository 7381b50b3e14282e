//go:build !darwin

package home

func spelledAsStored(path string) string { return path }
