package db

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/jackc/pgx/v5"

	"unironic/db/model"
)

// drivePartBytes is part of the stored form: every part but the last has this size.
const drivePartBytes = 256 << 10

func (tx *Tx) storeBootDrive(ctx context.Context, boot *model.Boot) error {
	const insert = `INSERT INTO boot_drive_parts (node_id, part, content) VALUES ($1, $2, $3)`
	number := 0
	for part := range slices.Chunk(boot.LargeConfigDrive, drivePartBytes) {
		if err := exec(ctx, tx.conn, insert, boot.NodeID, number, tx.store.key.Seal(part)); err != nil {
			return err
		}
		number++
	}
	return nil
}

// BootDrive reads the large config drive of the boot whose URLs hold the secret. Reads fail with ErrNoBoot once that
// boot has ended. It is not safe for concurrent use.
func (s *Store) BootDrive(ctx context.Context, secret string) io.ReaderAt {
	return &bootDrive{number: -1, readPart: func(number int64) (content []byte, err error) {
		const query = `
			SELECT content FROM boot_drive_parts JOIN boots USING (node_id) WHERE secret_hash = $1 AND part = $2
			UNION ALL SELECT content FROM retained_drive_parts WHERE secret_hash = $1 AND part = $2 LIMIT 1`
		err = s.pool.QueryRow(ctx, query, secretHash(secret), number).Scan(sealedText(s.key, &content))
		if errors.Is(err, pgx.ErrNoRows) {
			return nil, ErrNoBoot
		}
		return content, translate(err)
	}}
}

// bootDrive keeps the part that it read last.
type bootDrive struct {
	readPart func(number int64) ([]byte, error)
	number   int64
	content  []byte
}

func (d *bootDrive) ReadAt(into []byte, offset int64) (count int, err error) {
	for count < len(into) {
		number, within := offset/drivePartBytes, int(offset%drivePartBytes)
		if number != d.number {
			content, err := d.readPart(number)
			if err != nil {
				return count, err
			}
			d.number, d.content = number, content
		}
		if within >= len(d.content) {
			return count, io.EOF
		}
		copied := copy(into[count:], d.content[within:])
		count, offset = count+copied, offset+int64(copied)
	}
	return count, nil
}
