package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"sync"

	"reprobe/internal/util/atomicfile"
)

// cache stands between one campaign and the model, and keeps each answer in a file. The nth time that a
// campaign sends a prompt, the model's seed follows from the prompt, n and the campaign's seed. So each
// trial is a fresh draw, two arms that send the same prompt have the same luck, and a run can be resumed.
type cache struct {
	upstream, dir string
	seed          uint64

	mu   sync.Mutex
	sent map[string]int // by prompt
}

func (c *cache) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	answer, err := c.answer(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	_, _ = w.Write(answer)
}

func (c *cache) answer(r *http.Request) ([]byte, error) {
	var fields map[string]json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&fields); err != nil {
		return nil, err
	}
	prompt := fmt.Sprintf("%s %s %s %s", fields["model"], fields["temperature"], fields["max_tokens"], fields["messages"])
	c.mu.Lock()
	c.sent[prompt]++
	key := sha256.Sum256(fmt.Appendf(nil, "%d %d %s", c.seed, c.sent[prompt], prompt))
	c.mu.Unlock()

	file := filepath.Join(c.dir, fmt.Sprintf("%x.json", key[:16]))
	if answer, err := os.ReadFile(file); !errors.Is(err, fs.ErrNotExist) {
		return answer, err
	}
	fields["seed"] = fmt.Append(nil, binary.BigEndian.Uint32(key[:])%math.MaxInt32)
	body, err := json.Marshal(fields)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, c.upstream+r.URL.Path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode != http.StatusOK {
		return nil, errors.Join(err, fmt.Errorf("status %d: %s", response.StatusCode, answer))
	}
	return answer, atomicfile.Write(file, answer)
}
