package packetflow

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/packetflow/packetflow/testdata/rig"
	"github.com/packetflow/packetflow/testdata/rig/build"
)

func TestTheReleasedGoAPIIsKept(t *testing.T) {
	released, apidiff := build.ReleaseSource(t), rig.Need(t, "apidiff")
	run := func(dir string, args ...string) []byte {
		var complaints bytes.Buffer
		cmd := exec.Command(apidiff, append(args, strings.TrimSuffix(module, "/"))...)
		cmd.Dir, cmd.Stderr = dir, &complaints
		output, err := cmd.Output()
		if err != nil {
			t.Fatalf("apidiff %q: %v\n%s", args, err, &complaints)
		}
		return output
	}
	exported := filepath.Join(t.TempDir(), "release.api")
	run(released, "-m", "-w", exported)
	// apidiff exits with 0 whatever it finds.
	if changes := run(".", "-m", "-incompatible", exported); len(changes) > 0 {
		t.Errorf("these changes break programs that were written against the release:\n%s", changes)
	}
}

// apidiff reads no struct tags, and no run fills in every field.
func TestTheReleasedTypesKeepTheirJSONNames(t *testing.T) {
	then, now := readStructs(t, build.ReleaseSource(t)), readStructs(t, ".")
	if len(then.jsonFields("api.Run")) == 0 {
		t.Fatal("the release's types were not found")
	}
	for name := range then {
		kept := now.jsonFields(name)
		for key, was := range then.jsonFields(name) {
			is, found := kept[key]
			switch {
			case !found && now[name] != nil: // a type that is gone, or is an alias now, is for apidiff to judge
				t.Errorf("%s has lost the JSON field %q", name, key)
			case is.optional && !was.optional:
				t.Errorf("%s always had the JSON field %q, and may now leave it out", name, key)
			}
		}
	}
}

// structs holds a module's exported struct types, by names such as "api.Run".
type structs map[string]*ast.StructType

func readStructs(t *testing.T, root string) structs {
	t.Helper()
	found := structs{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "internal", "testdata", "cmd", "scripts"}, entry.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return err
		}
		for node := range ast.Preorder(file) {
			if spec, ok := node.(*ast.TypeSpec); ok && spec.Name.IsExported() {
				if fields, ok := spec.Type.(*ast.StructType); ok {
					found[file.Name.Name+"."+spec.Name.Name] = fields
				}
			}
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return found
}

type jsonField struct{ optional bool }

// jsonFields gives a type's tagged fields by their JSON names, with those of the types that it embeds.
func (s structs) jsonFields(name string) map[string]jsonField {
	found := map[string]jsonField{}
	if s[name] == nil {
		return found
	}
	for _, field := range s[name].Fields.List {
		var tag string
		if field.Tag != nil {
			tag = reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json")
		}
		key, options, _ := strings.Cut(tag, ",")
		switch {
		case key != "" && key != "-":
			found[key] = jsonField{optional: strings.Contains(options, "omit")}
		case key == "" && len(field.Names) == 0:
			embedded := strings.TrimPrefix(types.ExprString(field.Type), "*")
			if !strings.Contains(embedded, ".") {
				embedded = name[:strings.Index(name, ".")+1] + embedded
			}
			maps.Copy(found, s.jsonFields(embedded))
		}
	}
	return found
}
