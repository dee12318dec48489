package iso

import (
	"fmt"
	"io/fs"
	"math"
	"slices"
	"strings"
)

// maxName lets a name, its ISO 9660 form and the Rock Ridge fields fit one directory record.
const maxName = 100

// node is a file or a folder.
type node struct {
	name     string
	isoName  string // upper case and short, for readers that know no Rock Ridge
	isFolder bool
	parent   *node
	children []*node // sorted by isoName
	number   int     // a folder's place in the path table, from 1
	sector   int64
	size     int64
}

type tree struct {
	folders []*node // breadth first, as the path table wants them
	files   []*node // in the caller's order
}

func newTree(files []File) (*tree, error) {
	root := &node{isFolder: true, isoName: "\x00"}
	root.parent = root
	t := &tree{folders: []*node{root}}
	for _, file := range files {
		added, err := root.add(file)
		if err != nil {
			return nil, fmt.Errorf("put %q on an ISO: %w", file.Path, err)
		}
		t.files = append(t.files, added)
	}
	for i := 0; i < len(t.folders); i++ {
		folder := t.folders[i]
		folder.number = i + 1
		slices.SortFunc(folder.children, func(a, b *node) int {
			return strings.Compare(strings.TrimSuffix(a.isoName, ";1"), strings.TrimSuffix(b.isoName, ";1"))
		})
		for _, child := range folder.children {
			if child.isFolder {
				t.folders = append(t.folders, child)
			}
		}
	}
	return t, nil
}

func (n *node) add(file File) (*node, error) {
	if !fs.ValidPath(file.Path) || file.Path == "." || strings.ContainsRune(file.Path, 0) {
		return nil, fs.ErrInvalid
	}
	if file.Size < 0 || file.Size > math.MaxUint32 {
		return nil, fmt.Errorf("it has %d bytes, and a file must be under 4 GiB", file.Size)
	}
	names := strings.Split(file.Path, "/")
	for i, name := range names {
		if len(name) > maxName {
			return nil, fmt.Errorf("a name has at most %d bytes", maxName)
		}
		isFolder := i < len(names)-1
		at := slices.IndexFunc(n.children, func(child *node) bool { return child.name == name })
		if at < 0 {
			at = len(n.children)
			n.children = append(n.children, &node{
				name: name, isoName: n.freeISOName(name, isFolder), isFolder: isFolder, parent: n,
			})
		} else if !isFolder || !n.children[at].isFolder {
			return nil, fs.ErrExist
		}
		n = n.children[at]
	}
	n.size = file.Size
	return n, nil
}

// freeISOName returns a level 2 name that no child of n has yet.
func (n *node) freeISOName(name string, isFolder bool) string {
	stem, ending := name, ""
	if !isFolder {
		ending = ".;1"
		if dot := strings.LastIndex(name, "."); dot >= 0 {
			stem, ending = name[:dot], "."+isoCharacters(name[dot+1:], 5)+";1"
		}
	}
	stem = isoCharacters(stem, 20)
	candidate := stem + ending
	for i := 1; slices.ContainsFunc(n.children, func(child *node) bool { return child.isoName == candidate }); i++ {
		candidate = fmt.Sprintf("%s%d%s", stem, i, ending)
	}
	return candidate
}

func isoCharacters(text string, limit int) string {
	text = strings.Map(func(r rune) rune {
		if (r >= 'A' && r <= 'Z') || (r >= '0' && r <= '9') {
			return r
		}
		return '_'
	}, strings.ToUpper(text))
	return text[:min(limit, len(text))]
}
