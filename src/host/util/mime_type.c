#include "host/util/mime_type.h"

#include "common/base/identifier.h"

#include <glib.h>

/* The table is built in, so that results do not depend on the machine's mime.types. */
static const struct {
    const char *name;
    const char *extensions; /* separated by spaces */
} mime_types[] = {
    {"image/png", "png"},
    {"image/jpeg", "jpg jpeg"},
    {"image/gif", "gif"},
    {"image/webp", "webp"},
    {"image/svg+xml", "svg"},
    {"image/bmp", "bmp"},
    {"image/tiff", "tif tiff"},
    {"video/mp4", "mp4"},
    {"video/webm", "webm"},
    {"video/quicktime", "mov"},
    {"video/x-msvideo", "avi"},
    {"audio/mpeg", "mp3"},
    {"audio/wav", "wav"},
    {"text/plain", "txt log out"},
    {"text/csv", "csv"},
    {"text/tab-separated-values", "tsv"},
    {"text/markdown", "md"},
    {"text/html", "html htm"},
    {"text/css", "css"},
    {"text/javascript", "js"},
    {"text/x-python", "py"},
    {"application/json", "json ipynb"},
    {"application/jsonl", "jsonl"},
    {"application/xml", "xml"},
    {"application/yaml", "yaml yml"},
    {"application/pdf", "pdf"},
    {"application/zip", "zip npz"},
    {"application/gzip", "gz"},
    {"application/vnd.apache.parquet", "parquet"},
    {"application/vnd.sqlite3", "sqlite"},
    {"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", "xlsx"},
    {"application/vnd.openxmlformats-officedocument.wordprocessingml.document", "docx"},
    {"application/vnd.openxmlformats-officedocument.presentationml.presentation", "pptx"},
};

const char *pr_get_mime_type(const char *file_name) {
    const char *dot = strrchr(file_name, '.');
    g_autofree char *extension = g_ascii_strdown(dot ? dot + 1 : "", -1);
    if (extension[pr_get_identifier_length(extension)])
        return PR_DEFAULT_MIME_TYPE;
    PR_FOR_EACH(mime_type, mime_types) {
        if (pr_contains_identifier(pr_span_from_string(mime_type->extensions), extension))
            return mime_type->name;
    }
    return PR_DEFAULT_MIME_TYPE;
}

bool pr_mime_type_is_raster_image(const char *mime_type) {
    return g_strv_contains(
        (const char *[]){"image/png", "image/jpeg", "image/gif", "image/webp", nullptr}, mime_type);
}
