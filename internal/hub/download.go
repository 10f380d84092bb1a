package hub

import (
	"context"
	"crypto/sha1" //nolint:gosec // git names its blobs by SHA-1
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"time"

	"github.com/dustin/go-humanize"
)

const (
	attempts     = 3
	stallTimeout = time.Minute
	loggedBytes  = 5 << 20
)

var checksumPattern = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)

// download stores a file as a blob, and links the snapshot to it.
func (r *Repo) download(ctx context.Context, file string) error {
	blob, err := r.fetchBlob(ctx, file)
	for attempt := 1; attempt < attempts && err != nil && !errors.As(err, new(refusal)); attempt++ {
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(time.Duration(attempt) * 250 * time.Millisecond):
		}
		blob, err = r.fetchBlob(ctx, file)
	}
	if err != nil {
		return err
	}
	link := r.local(file)
	target, err := filepath.Rel(filepath.Dir(link), blob)
	if err == nil {
		err = os.MkdirAll(filepath.Dir(link), 0o755)
	}
	if err != nil {
		return err
	}
	if err := os.Symlink(target, link); err == nil || errors.Is(err, os.ErrExist) {
		return nil
	}
	return os.Rename(blob, link) // as Python does where there are no symbolic links
}

func (r *Repo) fetchBlob(ctx context.Context, file string) (string, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watchdog := time.AfterFunc(stallTimeout, func() { cancel(errors.New("the download stalled")) })
	defer watchdog.Stop()

	path := []string{r.Name, "resolve", r.Commit, (&url.URL{Path: file}).EscapedPath()}
	want, err := r.client.checksum(ctx, path...)
	if err != nil {
		return "", err
	}
	if !checksumPattern.MatchString(want) {
		return "", refusal{errors.New("the hub sent no checksum to verify it with")}
	}
	blob := filepath.Join(r.dir, "blobs", want)
	if _, err := os.Stat(blob); err == nil {
		return blob, nil
	}
	response, err := r.client.do(ctx, http.MethodGet, path...)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	if response.ContentLength >= loggedBytes {
		r.log(fmt.Sprintf("downloading %s of %s (%s)", file, r.Name, humanize.IBytes(uint64(response.ContentLength))))
	}
	return blob, writeAtomically(blob, watchedBody{response, watchdog}, func(written *os.File, size int64) error {
		digest := sha256.New()
		if len(want) == 2*sha1.Size {
			digest = sha1.New() //nolint:gosec // see the import
			_, _ = fmt.Fprintf(digest, "blob %d\x00", size)
		}
		if _, err := io.Copy(digest, io.NewSectionReader(written, 0, size)); err != nil {
			return err
		}
		if got := hex.EncodeToString(digest.Sum(nil)); got != want {
			return fmt.Errorf("the download has checksum %s, but the hub gave %s", got, want)
		}
		return nil
	})
}

// watchedBody holds a timer off for as long as bytes keep coming.
type watchedBody struct {
	response *http.Response
	watchdog *time.Timer
}

func (w watchedBody) Read(p []byte) (int, error) {
	w.watchdog.Reset(stallTimeout)
	return w.response.Body.Read(p)
}

// writeAtomically makes path appear whole, and only if verify, where given, accepts it.
func writeAtomically(path string, content io.Reader, verify func(*os.File, int64) error) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), filepath.Base(path)+".*.incomplete")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	size, err := io.Copy(file, content)
	if err == nil && verify != nil {
		err = verify(file, size)
	}
	// A private model stays as private as the folder that holds it.
	folder, statErr := os.Stat(filepath.Dir(path))
	if statErr == nil {
		statErr = file.Chmod(folder.Mode().Perm() &^ 0o111)
	}
	if err := errors.Join(err, statErr, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
