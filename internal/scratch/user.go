package scratch

import (
	"os"

	"troupe/internal/config"
	"troupe/internal/dsh"
	"troupe/internal/home"
)

// User is the real set-up that an instance stands in for. An instance only reads it.
type User struct {
	// Home need not exist.
	Home     home.Dir
	CacheDir string
	Config   config.Config
	// ConfigErr is what is wrong with the settings. Config then has the defaults.
	ConfigErr error
	Env       dsh.Env

	dir string
}

// FindUser reads the settings that apply in the current directory.
func FindUser() (User, error) {
	u := User{Env: dsh.ParseEnv(os.Environ())}
	var err error
	if u.Home, err = home.Find(); err != nil {
		return u, err
	}
	if u.CacheDir, err = home.Cache(); err != nil {
		return u, err
	}
	if u.dir, err = home.Canonical("."); err != nil {
		return u, err
	}
	if u.Config, u.ConfigErr = config.Load(string(u.Home), home.Project(u.dir)); u.ConfigErr == nil {
		return u, nil
	}
	// A project's broken file must not hide the user's choice of runtime.
	if u.Config, err = config.Load(string(u.Home), ""); err != nil {
		u.Config = config.Default()
	}
	return u, nil
}

// Launch is the DSH that the user's workers run on.
func (u User) Launch() (dsh.Launch, error) {
	return dsh.Locate(u.Env, u.dir, u.Home, u.CacheDir, u.Config.PrivateRuntime)
}
