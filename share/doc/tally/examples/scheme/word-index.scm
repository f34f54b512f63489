;;; A small search engine. It makes up a corpus, builds an inverted index of it, and ranks documents for some queries.
;;;
;;;   tally-scheme --mem-stats examples/scheme/word-index.scm [DOCUMENTS]
(import (scheme base) (scheme char) (scheme inexact) (scheme process-context) (scheme write))

(define document-count (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 10000))
(define vocabulary-size (* 2 document-count))

;;; The corpus. As in real text, a word's frequency falls with its rank.

(define seed 2027)
(define (random-fraction)
  (set! seed (modulo (* seed 48271) 2147483647))
  (/ (inexact seed) 2147483647.0))

(define syllables #("ka" "lo" "mi" "ren" "su" "ta" "vo" "shi" "ne" "dar" "pu" "el"))
(define (word-of-rank rank)
  (let spell ((rest rank) (parts '()))
    (if (= rest 0)
        (apply string-append parts)
        (spell (quotient rest 12) (cons (vector-ref syllables (remainder rest 12)) parts)))))

(define (random-word) (word-of-rank (exact (floor (exp (* (log vocabulary-size) (random-fraction)))))))

(define (random-text)
  (let ((out (open-output-string)))
    (do ((left (+ 20 (exact (floor (* 80 (random-fraction))))) (- left 1)))
        ((= left 0) (get-output-string out))
      (write-string (random-word) out)
      (write-string (if (= (remainder left 9) 1) ". " " ") out))))

(define (words-in text)
  (let scan ((i 0) (start 0) (words '()))
    (cond ((= i (string-length text)) (reverse words))
          ((char-alphabetic? (string-ref text i)) (scan (+ i 1) start words))
          (else (scan (+ i 1) (+ i 1) (if (< start i) (cons (substring text start i) words) words))))))

;;; The index: a hash table of terms, which doubles as it fills.

(define-record-type term (make-term word postings) term? (word term-word) (postings postings set-postings!))
(define-record-type posting (make-posting document count) posting? (document document) (count count set-count!))

(define buckets (make-vector 64 '()))
(define term-count 0)

(define (bucket-of word)
  (do ((i 0 (+ i 1)) (hash 7 (remainder (+ (* hash 131) (char->integer (string-ref word i))) 1000000007)))
      ((= i (string-length word)) (remainder hash (vector-length buckets)))))

(define (insert! term)
  (let ((i (bucket-of (term-word term))))
    (vector-set! buckets i (cons term (vector-ref buckets i)))))

(define (find-term word)
  (let search ((terms (vector-ref buckets (bucket-of word))))
    (cond ((null? terms) (add-term! word))
          ((string=? (term-word (car terms)) word) (car terms))
          (else (search (cdr terms))))))

(define (add-term! word)
  (set! term-count (+ term-count 1))
  (when (> term-count (vector-length buckets))
    (let ((old buckets))
      (set! buckets (make-vector (* 2 (vector-length old)) '()))
      (vector-for-each (lambda (terms) (for-each insert! terms)) old)))
  (let ((term (make-term word '())))
    (insert! term)
    term))

(define (index-word! word id)
  (let* ((term (find-term word)) (known (postings term)))
    (if (and (pair? known) (= (document (car known)) id))
        (set-count! (car known) (+ (count (car known)) 1))
        (set-postings! term (cons (make-posting id 1) known)))))

;;; Ranking, by term frequency times inverse document frequency.

(define (best-document words)
  (let ((scores (make-vector document-count 0.0)))
    (for-each (lambda (word)
                (let* ((found (postings (find-term word)))
                       (weight (log (/ (+ document-count 1.0) (+ (length found) 1.0)))))
                  (for-each (lambda (posting)
                              (let ((id (document posting)))
                                (vector-set! scores id (+ (vector-ref scores id) (* weight (count posting))))))
                            found)))
              words)
    (do ((id 0 (+ id 1)) (best 0 (if (> (vector-ref scores id) (vector-ref scores best)) id best)))
        ((= id document-count) best))))

(define (say . items) (for-each display items) (newline))

(define corpus (make-vector document-count #f))
(do ((id 0 (+ id 1))) ((= id document-count))
  (vector-set! corpus id (random-text))
  (for-each (lambda (word) (index-word! word id)) (words-in (vector-ref corpus id))))
(say "Indexed " term-count " different words in " document-count " documents.")

;; One full collection while the whole index is live, so that the report shows what it is made of.
(cond-expand (tally (gc)) (else #f))

(do ((left (+ 3 (quotient document-count 100)) (- left 1))) ((= left 0))
  (let* ((query (let* ((a (random-word)) (b (random-word)) (c (random-word))) (list a b c)))
         (best (best-document query)))
    (when (<= left 3) (say "Best match for " query ": document " best))))
