package conf

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"groupshare/internal/format/tomlfile"
)

// partsFolder lies beside the config file, and holds more of the config.
const partsFolder = "conf.d"

// Parts lists the conf.d folder of a config file: the files that belong to the config, and those that do not.
// Hidden files, such as editors make, are in neither list.
func Parts(path string) (read, skipped []string, err error) {
	folder := filepath.Join(filepath.Dir(path), partsFolder)
	entries, err := os.ReadDir(folder)
	if _, absent := os.Lstat(folder); errors.Is(absent, fs.ErrNotExist) { // a link that leads nowhere stays an error
		return nil, nil, nil
	}
	for _, entry := range entries {
		switch name := entry.Name(); {
		case strings.HasPrefix(name, "."):
		case strings.EqualFold(filepath.Ext(name), ".toml"):
			read = append(read, filepath.Join(folder, name))
		default:
			skipped = append(skipped, filepath.Join(folder, name))
		}
	}
	return read, skipped, err
}

func readParts(path string) ([]tomlfile.Part, error) {
	if filepath.Base(filepath.Dir(path)) == partsFolder {
		return nil, fmt.Errorf("%s is only a part of a config: name the file beside its %s folder", path, partsFolder)
	}
	more, _, err := Parts(path)
	if err != nil {
		return nil, err
	}
	var parts []tomlfile.Part
	for _, name := range append([]string{path}, more...) {
		data, err := tomlfile.Read(name)
		if err != nil {
			return nil, err
		}
		if name != path && len(bytes.TrimSpace(data)) == 0 {
			return nil, fmt.Errorf("%s is empty, as a failed copy would leave it: remove it, or put a comment in it", name)
		}
		parts = append(parts, tomlfile.Part{Name: name, Data: data})
	}
	return parts, nil
}
