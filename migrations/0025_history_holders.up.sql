-- Who held the node when the event happened.
ALTER TABLE node_history ADD COLUMN owner text, ADD COLUMN lessee text;
