/* mime_type.h: maps file names to MIME types. */
#pragma once

#define PR_DEFAULT_MIME_TYPE "application/octet-stream"

/* Returns the MIME type for the extension of `file_name`, or PR_DEFAULT_MIME_TYPE if the extension
 * is unknown. The result is a static string. */
const char *pr_get_mime_type(const char *file_name);
/* Returns whether `mime_type` is PNG, JPEG, GIF or WebP, none of which can contain a script. */
bool pr_mime_type_is_raster_image(const char *mime_type);
