package machines

import (
	"archive/tar"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// maxProgram is several times troupe's size.
const maxProgram = 512 << 20

// findBuild returns this version of troupe for a platform: from file if that is set, else this executable, else a release beside it.
func findBuild(version, platform, file string) ([]byte, error) {
	switch {
	case file != "":
		return readBuild(file, version, platform)
	case platform == Platform:
		program, err := ownProgram()
		if has, _, _ := identify(program); err == nil && has != version {
			err = errors.New("troupe's executable has been replaced since it started; run the command again")
		}
		return program, err
	}
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return nil, err
	}
	return findRelease(filepath.Dir(self), version, platform)
}

// findRelease looks where the archives are after scripts/release, and after several were downloaded and one unpacked.
func findRelease(dir, version, platform string) ([]byte, error) {
	name := "troupe_*_" + strings.Replace(platform, "/", "_", 1)
	for _, in := range []string{dir, filepath.Join(dir, "dist"), filepath.Dir(dir)} {
		for _, pattern := range []string{name + "/troupe", name + ".tar.gz"} {
			files, _ := fs.Glob(os.DirFS(in), pattern) // the pattern is sound
			for _, file := range files {
				if program, err := readBuild(filepath.Join(in, file), version, platform); err == nil {
					return program, nil
				}
			}
		}
	}
	return nil, fmt.Errorf("it is %s, and this troupe is for %s; %s", platform, Platform, howToBuild(version, platform))
}

func howToBuild(version, platform string) string {
	goos, goarch, _ := strings.Cut(platform, "/")
	if strings.HasPrefix(version, hashPrefix) && platform == Platform {
		return "leave out --binary"
	} else if strings.HasPrefix(version, hashPrefix) {
		return "this build names no commit, so none for another platform can match it. In troupe's source, commit your changes and run " +
			"scripts/release; install this platform's archive, and give `troupe machine add` that machine's with --binary"
	}
	return fmt.Sprintf("give `troupe machine add` this release's archive for %s with --binary, or what this makes in a clean checkout of %s: "+
		"CGO_ENABLED=0 GOOS=%s GOARCH=%s go build -o /tmp/troupe ./cmd/troupe", platform, version, goos, goarch)
}

// readBuild takes an executable or a release's archive.
func readBuild(file, version, platform string) ([]byte, error) {
	program, err := unpack(file)
	if err != nil {
		return nil, fmt.Errorf("cannot read troupe from %s (%w); %s", file, err, howToBuild(version, platform))
	}
	switch hasVersion, hasPlatform, ok := identify(program); {
	case !ok:
		err = errors.New("is no build of troupe")
	case hasPlatform != platform:
		err = fmt.Errorf("is for %s, and the machine is %s", hasPlatform, platform)
	case hasVersion != version:
		err = fmt.Errorf("has version %s, and this troupe %s", hasVersion, version)
	default:
		return program, nil
	}
	return nil, fmt.Errorf("%s %w; %s", file, err, howToBuild(version, platform))
}

func unpack(file string) ([]byte, error) {
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > maxProgram) {
		return nil, errors.New("it is not a file of a program's size")
	}
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	unzipped, err := gzip.NewReader(f)
	if err != nil {
		return os.ReadFile(file)
	}
	for archive := tar.NewReader(io.LimitReader(unzipped, maxProgram)); ; {
		switch entry, err := archive.Next(); {
		case errors.Is(err, io.EOF):
			return nil, errors.New("the archive has no file of that name")
		case err != nil:
			return nil, err
		case entry.Typeflag == tar.TypeReg && path.Base(entry.Name) == "troupe":
			program, err := io.ReadAll(archive)
			if err == nil {
				_, err = io.Copy(io.Discard, io.LimitReader(unzipped, maxProgram)) // gzip's checksum is at the end
			}
			return program, err
		}
	}
}
